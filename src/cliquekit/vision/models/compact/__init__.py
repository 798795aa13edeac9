"""The compact detector's network, its loss, and the steps that train it."""
