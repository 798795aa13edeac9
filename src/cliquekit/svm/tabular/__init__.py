"""From a table or a LIBSVM file to a model (training.py) and its predictions (predictions.py)."""
