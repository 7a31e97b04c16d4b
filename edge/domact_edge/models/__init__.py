"""Reads a bundle of trained models, and runs it."""
