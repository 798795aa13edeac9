"""Generate the data of the manual's tutorials. Nothing is downloaded."""
