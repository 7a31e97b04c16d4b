"""Takes a part of a sequence that stands for the whole."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Return at most so many of the items, taken evenly from all."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
