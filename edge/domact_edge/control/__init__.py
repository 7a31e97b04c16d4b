"""Defines the requests that a home answers, their handlers, and the socket that carries them."""
