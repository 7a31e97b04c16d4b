"""The bundle of trained models, and what runs it."""
