"""Computes features from samples, in NumPy. Training uses this same code."""
