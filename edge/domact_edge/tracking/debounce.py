"""Tells when a value has lasted."""

import math
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Debounce(Generic[Value]):
    """Follows a value once it has lasted. It counts windows, which may arrive in a burst."""

    def __init__(self, lasts_s: float, hop_s: float) -> None:
        self._needed = 1 + math.ceil(lasts_s / hop_s)
        self._candidate: Value | None = None
        self._windows = 0

    def has_lasted(self, value: Value) -> bool:
        if value != self._candidate:
            self._candidate, self._windows = value, 0
        self._windows += 1
        return self._windows >= self._needed
