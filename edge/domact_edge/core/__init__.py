"""Defines what every other package uses: errors, array types, time and names."""
