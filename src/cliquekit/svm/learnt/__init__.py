"""Solve for `gamma="learn"`: learn a scale for each feature and C, then place centres.

scales.py learns the scales and C. centres.py then places the centres, with the scales fixed. Both
take many cheap steps on batches of rows, with least squares in place of the estimator's loss.
"""
