"""Defines the one error that users see."""


class DomactError(Exception):
    """Something the user can put right. The message names the cause and the cure, on one line."""
