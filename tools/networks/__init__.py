"""Trained networks from the Hugging Face hub, as tests of `tiercel graph` on graphs that others wrote."""
