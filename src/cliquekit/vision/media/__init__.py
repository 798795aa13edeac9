"""Finding photos and videos, and decoding their images upright and in RGB."""
