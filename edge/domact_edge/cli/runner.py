"""Runs a typer app so that whatever the user can put right is one line and no traceback."""

import io
import logging
import os
import sys
from typing import NoReturn

import typer

from domact_edge.core.errors import DomactError

USAGE_EXIT = 2


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def run_app(app: typer.Typer, program: str) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be outside the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # The last-resort handler looks up stderr each time, so a live view can keep logs above it.
    assert logging.lastResort is not None
    logging.lastResort.setLevel(logging.INFO)
    logging.basicConfig(format=f"{program}: %(message)s", handlers=[logging.lastResort])
    for package in ("domact_edge", "domact_training", "domact_quantize"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name=program, standalone_mode=False))
    except typer.TyperException as error:
        _fail(program, f"{error.format_message().rstrip('.')} (see --help)", USAGE_EXIT)
    except typer.Abort:
        _fail(program, "stopped; nothing was changed")
    except DomactError as error:
        _fail(program, str(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(program, f"{where}{error.strerror or error}")
    except ModuleNotFoundError as error:
        extra = {"domact-train": "[train]", "domact-quantize": "[quantize]"}.get(program, "")
        _fail(program, f"{error.name} is missing; in the checkout run: pip install '.{extra}'")


def use_one_thread() -> None:
    """Keep BLAS to one thread, since more only spin on small arrays. It must precede NumPy."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _fail(program: str, message: str, code: int = 1) -> NoReturn:
    print(f"{program}: error: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(code)
