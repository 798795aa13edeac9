"""Train a small network on crops, for `learn --compact`. pipeline.py has the steps."""
