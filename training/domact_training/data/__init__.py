"""From recordings on disk to batches of features."""
