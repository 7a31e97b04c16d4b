"""From windows to activities, and from those to messages."""
