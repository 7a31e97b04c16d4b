"""Asks before a name that is close to a known one makes a new activity or sound."""

import sys
from typing import Annotated

import typer

from domact_edge.control.client import Client
from domact_edge.control.requests import ListNames
from domact_edge.core.episodes import Kind
from domact_edge.core.errors import DomactError
from domact_edge.core.names import similar_name

New = Annotated[
    bool, typer.Option("--new", help="The name is meant, though it is close to a known one.")
]


def meant_name(client: Client, kind: Kind, text: str, is_new: bool) -> str:
    """Return the name as typed, or the known one that the user says was meant."""
    similar = None if is_new else similar_name(text, client.ask(ListNames()).details[kind])
    if similar is None:
        return text
    if not sys.stdin.isatty():
        raise DomactError(
            f"there is no {kind} {text}; did you mean {similar}? To make a new one, add --new"
        )
    if typer.confirm(f"There is no {kind} {text}. Did you mean {similar}?", True, err=True):
        return similar
    typer.confirm(f"Make the new {kind} {text}?", abort=True, err=True)
    return text
