"""Detects sounds, each by itself: those that a home was taught, and the sound model's."""
