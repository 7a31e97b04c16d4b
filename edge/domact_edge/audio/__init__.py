"""Reads sound from cards and files, and cuts it into 10 s windows."""
