"""The steps of `svm train`: check options, tune, fit, measure and summarise. See run.py."""
