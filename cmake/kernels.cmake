# The CPU kernels.
