"""The solver for a budget of support vectors, called centres here since they need not be rows.

growth.py runs it. It minimises any `Loss` of losses.py, and knows nothing else about the task.
"""
