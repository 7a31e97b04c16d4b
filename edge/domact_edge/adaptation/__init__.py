"""Applies a home's lessons and clusters to the models' answers. It is pure NumPy."""
