"""Turns the answers for single windows into activities and occupancy over time."""
