"""Score predictions: pair them with true images, match the boxes, and compute the metrics."""
