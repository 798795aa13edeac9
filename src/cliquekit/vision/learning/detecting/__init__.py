"""Run a detector: choose each image's zoom, find its boxes, and suggest what to label next."""
