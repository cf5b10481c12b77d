"""BEVDet in Python: the host arithmetic in numpy, the network and its export in PyTorch."""
