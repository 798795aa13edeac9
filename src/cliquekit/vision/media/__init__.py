"""Find photos and videos, and decode their images upright and in RGB."""
