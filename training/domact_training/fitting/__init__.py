"""Training loops, on Lightning."""
