"""Prepare labels for learning: choose the images, check their boxes, cut and augment them."""
