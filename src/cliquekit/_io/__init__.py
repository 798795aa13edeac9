"""What every part shares: errors, limits and file access."""
