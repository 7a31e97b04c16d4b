"""Renders what people look at: the console, the live view and the report."""
