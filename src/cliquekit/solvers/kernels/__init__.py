"""Building blocks of the compiled code: the Numba decorators and the shared data structures."""
