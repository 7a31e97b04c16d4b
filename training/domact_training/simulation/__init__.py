"""From single labelled sounds to scenes as a microphone array hears them."""
