"""SAM 3 with its tracker: random weights, clicks and clips, and what the references make of them."""
