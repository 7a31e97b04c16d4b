"""Runs a slow job beside the loop, which goes on listening and feeding the watchdog."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def in_background(job: Callable[[], Result], on_done: Callable[[], None]) -> "Future[Result]":
    """Start a job on its own thread. Unlike an executor's, that does not hold up an exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        on_done()

    threading.Thread(target=run, daemon=True).start()
    return future
