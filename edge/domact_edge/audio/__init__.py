"""Sources of sound, and their way into 10 s windows."""
