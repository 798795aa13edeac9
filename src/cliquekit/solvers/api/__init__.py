"""The public functions, which check their arguments and start the searches."""
