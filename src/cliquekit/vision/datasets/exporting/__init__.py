"""Write exports: prepare the photos and splits, measure the objects, and replace the folder."""
