"""Requests to a home: from the command line, a socket or MQTT."""
