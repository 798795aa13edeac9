"""Fit a kernel machine with a limited number of support vectors.

They are called centres here, since they need not be training rows. growth.py runs the solver. It
minimises any `Loss` of losses.py, and knows nothing else about the task.

Shapes are given for n rows, m centres, and k scores for each row. A row is *active* if its
residual, minus the derivative of its loss, is not 0.
"""
