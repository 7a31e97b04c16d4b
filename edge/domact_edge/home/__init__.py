"""What domact has learned about one home, and where it keeps that."""
