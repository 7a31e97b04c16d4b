"""From trained checkpoints to a checked INT8 bundle."""
