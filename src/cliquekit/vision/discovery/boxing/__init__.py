"""Box the objects in each image, with fewer networks where that is enough."""
