"""Training, on Lightning Fabric: one loop, and a task for each kind of model."""
