"""Data sets: reading annotations as ground truth, scoring against them, and exporting."""
