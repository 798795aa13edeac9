"""Fit the frozen detector to a training set."""
