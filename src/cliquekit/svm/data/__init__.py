"""Training and prediction data from files: CSV tables and LIBSVM's format."""
