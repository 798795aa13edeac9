"""Provide what every package shares: errors, size limits, defaults and file access."""
