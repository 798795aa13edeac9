"""Read and write the data set formats, one module each. fields.py and writing.py serve them all."""
