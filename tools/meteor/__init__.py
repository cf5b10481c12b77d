"""METEOR in Python: the host rules in numpy, the network and its export in PyTorch."""
