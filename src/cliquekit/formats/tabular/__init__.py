"""Read graphs, sets and node weights from tables."""
