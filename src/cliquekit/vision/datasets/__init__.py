"""Open data sets, export them, and score predictions against them.

reading.py reads the annotations, pairing.py finds their photos, and opening.py makes one record of
both. formats/ has a module for each format, exporting/ writes exports, and scoring/ is `evaluate`.
"""
