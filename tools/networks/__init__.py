"""Networks that others wrote, as PyTorch's exporters write them: tests and benchmarks of `tiercel graph`."""
