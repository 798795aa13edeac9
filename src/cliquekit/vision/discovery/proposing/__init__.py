"""Propose boxes in an image, and compute their features."""
