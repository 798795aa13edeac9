"""Define the compact detector's network and its loss, and train it."""
