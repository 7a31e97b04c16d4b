"""Checks and times a board, for `doctor` and `bench`."""
