"""Shows a progress bar on stderr, for whoever is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int, str], None]
"""By so many steps, saying what goes on now."""


@contextmanager
def progress(steps: int, wanted: bool = True) -> Iterator[Advance]:
    if not (wanted and sys.stderr.isatty()):
        yield lambda _steps, _text: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=steps)
        yield lambda done, text: bar.update(task, advance=done, description=ascii(text)[1:-1])
