"""Both papers' experiments, from a data set to their tables."""
