"""Run and fit the frozen detector: pretrained networks, and a head that is solved in closed form.

It follows Maiettini, Pasquale, Rosasco and Natale, "On-line Object Detection: A Robotics
Challenge", in fitting kernel ridge regression to pooled features and mined negatives.
"""
