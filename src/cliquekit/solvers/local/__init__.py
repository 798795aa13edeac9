"""The local searches, one in each module.

To add one, subclass `base.LocalSearch` in a new module, and list it in `registry.py`.
"""
