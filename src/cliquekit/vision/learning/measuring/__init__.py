"""Measure a fitted detector: its calibration, its accuracy by class, and its objects' scale."""
