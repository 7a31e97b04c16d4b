"""From samples to features, in NumPy. Training uses this same code."""
