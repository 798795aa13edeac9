"""Load, run and train the neural networks. Only this package imports torch."""
