"""Annotation files: reading them as truth, and writing results as data sets for trainers."""
