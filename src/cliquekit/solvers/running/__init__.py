"""Carrying out one run: its stages, the search for each slice, and its incumbent and limits."""
