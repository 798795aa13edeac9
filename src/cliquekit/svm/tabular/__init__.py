"""Train and predict from a table or a LIBSVM file.

reading/ turns a file into features and labels. training/ fits and measures a model, and
predictions.py applies it. The other modules are the parts of such a model, and its measures.
"""
