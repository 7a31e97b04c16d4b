"""Runs the listening loop, live lessons and recordings, and a worker for slow jobs."""
