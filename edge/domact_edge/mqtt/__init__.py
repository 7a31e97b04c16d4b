"""Talks to the broker: the connection, the topics, commands and Home Assistant's discovery."""
