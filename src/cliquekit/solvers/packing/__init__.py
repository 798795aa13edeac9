"""Node weights under conflicts, solved component by component. `search.py` is the way in."""
