"""What the exporters share."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass

from domact_edge.models.runtimes.interface import Model
from domact_edge.models.runtimes.tflite import stderr_silenced


@dataclass(frozen=True)
class Exported:
    content: bytes
    model: Model
    """The content, loaded as a board would."""
    float_operators: list[str]
    """The kinds that compute in float. Those that only move numbers are left out."""


def ends(convolutions: list[str]) -> list[str]:
    return convolutions[:1] + convolutions[-1:]


@contextmanager
def quiet() -> Iterator[None]:
    """The converters narrate every step."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()), stderr_silenced():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
