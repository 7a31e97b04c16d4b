"""Sets up a program's output, so that whatever the user can put right is one line."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from domact_edge.core.errors import DomactError


@contextmanager
def as_program(program: str) -> Iterator[None]:
    """Log under the program's name, and turn expected errors into a message and an exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be outside the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # The last-resort handler looks up stderr each time, so a live view can keep logs above it.
    assert logging.lastResort is not None
    logging.lastResort.setLevel(logging.INFO)
    logging.basicConfig(format=f"{program}: %(message)s", handlers=[logging.lastResort])
    for package in ("domact_edge", "domact_training", "domact_quantize"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except DomactError as error:
        fail(program, str(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        fail(program, f"{where}{error.strerror or error}")
    except ModuleNotFoundError as error:
        extra = {"domact-train": "[train]", "domact-quantize": "[quantize]"}.get(program, "")
        fail(program, f"{error.name} is missing; in the checkout run: pip install '.{extra}'")


def fail(program: str, message: str, code: int = 1) -> NoReturn:
    print(f"{program}: error: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(code)


def start_again(arguments: list[str], variables: dict[str, str]) -> NoReturn:
    """Replace this process by the same program, with these arguments and further variables."""
    interpreter = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    # A script that is started by its own name keeps that name in `ps`, and for `pkill`.
    is_script = interpreter[1:] == sys.argv[:1] and os.access(sys.argv[0], os.X_OK)
    executable, command = (
        (sys.argv[0], sys.argv[:1]) if is_script else (sys.executable, interpreter)
    )
    os.execve(executable, [*command, *arguments], os.environ | variables)
