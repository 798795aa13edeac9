"""`learn --compact`: a small network, trained on crops. pipeline.py has the steps."""
