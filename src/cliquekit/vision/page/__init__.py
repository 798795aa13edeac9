"""The web page for correcting boxes. `review` serves it, and report.html is an offline copy."""
