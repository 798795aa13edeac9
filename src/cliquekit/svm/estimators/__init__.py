"""The scikit-learn estimators, and what they need beside the budgeted solver."""
