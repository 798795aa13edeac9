"""What the networks make of each image: cached stages, and the workers that run them."""
