"""Starts the command `domact-edge`."""

import os

from domact_edge.cli.password import hide_password
from domact_edge.cli.program import as_program
from domact_edge.cli.run_options import handed_over

PROGRAM = "domact-edge"


def main() -> None:
    # More threads only spin on small arrays. This must precede NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if options := handed_over():
        with as_program(PROGRAM):
            from domact_edge.cli.listen import listen

            listen(options)
    else:
        hide_password()
        from domact_edge.cli.app import app
        from domact_edge.cli.runner import run_app

        run_app(app, PROGRAM)
