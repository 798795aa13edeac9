"""What compiled code is made of: the decorators, and the data structures that kernels share."""
