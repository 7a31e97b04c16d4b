"""Installs, upgrades and removes the systemd service."""
