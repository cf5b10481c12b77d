"""SAM 3 in Python: seeded checkpoints in numpy, and what transformers makes of them."""
