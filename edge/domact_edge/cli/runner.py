"""Runs a typer app so that whatever the user can put right is one line and no traceback."""

import sys
from typing import NoReturn

import typer

from domact_edge.cli.program import as_program, fail

USAGE_EXIT = 2


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def run_app(app: typer.Typer, program: str) -> NoReturn:
    with as_program(program):
        try:
            sys.exit(app(sys.argv[1:] or ["--help"], prog_name=program, standalone_mode=False))
        except typer.TyperException as error:
            fail(program, f"{error.format_message().rstrip('.')} (see --help)", USAGE_EXIT)
        except typer.Abort:
            fail(program, "stopped; nothing was changed")
