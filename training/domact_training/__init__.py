"""Simulating scenes and fitting models. Uses the features of `domact_edge`."""
