"""Runs the models. Only the chosen runtime is ever imported."""
