"""The box itself: what it is, how fast, what is wrong with it, and installing on it."""
