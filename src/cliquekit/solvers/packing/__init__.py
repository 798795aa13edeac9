"""The packing solver: heaviest independent sets, component by component.

It starts in `search.py`.
"""
