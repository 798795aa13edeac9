"""Training with a budget of support vectors, called centres here since they need not be rows."""
