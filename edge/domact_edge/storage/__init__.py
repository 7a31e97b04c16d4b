"""Owns a home: all its SQL and every file in its folder. Nothing here runs a model."""
