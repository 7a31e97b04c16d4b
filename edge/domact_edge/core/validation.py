"""Turns JSON and TOML into typed objects. Requests, manifests, profiles and presets all use it."""

import dataclasses
import difflib
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from domact_edge.core.errors import DomactError

Typed = TypeVar("Typed")


def validate(kind: type[Typed], table: Mapping[str, Any], source: str, cure: str) -> Typed:
    """Build a dataclass from a table, or raise an error that names the wrong key and its source."""
    known = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for key in table.keys() - known:
        raise unknown_key(source, key, known)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise DomactError(f"{source} is not valid: {explain(error)}; {cure}") from error


def unknown_key(source: str, key: str, known: list[str]) -> DomactError:
    """Return the error for a misspelt key, which suggests the nearest right one."""
    nearest = difflib.get_close_matches(key, known, 1, cutoff=0)[0]
    return DomactError(f"{source} has the unknown key {key}; did you mean {nearest}?")


def explain(error: msgspec.DecodeError) -> str:
    """Return msgspec's complaint without its path syntax."""
    return str(error).replace(" - at `$.", " for `").replace("Expected", "expected")
