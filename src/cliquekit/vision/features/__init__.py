"""Run the networks on images, locally or on workers, and cache their outputs."""
