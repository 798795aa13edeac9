"""Read a table or a LIBSVM file as features and labels. data_files.py is the entry point."""
