"""Presets: TOML files that give the features, the network and how to fit it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import tomli

from domact_edge.errors import DomactError
from domact_edge.features.config import FeatureConfig, MfccConfig, ScatteringConfig

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

PRESETS = Path(__file__).parent / "presets"

Config = TypeVar("Config", bound="DataclassInstance")


@dataclass(frozen=True)
class Recipe:
    scattering: dict[str, Any] = field(default_factory=dict)
    mfcc: dict[str, Any] = field(default_factory=dict)
    network: dict[str, Any] = field(default_factory=dict)
    fit: dict[str, Any] = field(default_factory=dict)

    @property
    def features(self) -> FeatureConfig:
        return FeatureConfig(build(ScatteringConfig, self.scattering), build(MfccConfig, self.mfcc))


def read_recipe(model: str, preset: str) -> Recipe:
    """`model` is `classifier` or `clusters`; `preset` is a name or a file."""
    shipped = {path.stem: path for path in sorted((PRESETS / model).glob("*.toml"))}
    path = shipped.get(preset, Path(preset))
    if not path.is_file():
        raise DomactError(f"no preset {preset}; give a TOML file or one of: {', '.join(shipped)}")
    try:
        return build(Recipe, tomli.loads(path.read_text(encoding="utf-8-sig")))
    except ValueError as error:
        raise DomactError(f"{path} is not valid TOML: {error}") from error


def build(kind: type[Config], table: Mapping[str, Any]) -> Config:
    known = [each.name for each in fields(kind)]
    if unknown := sorted(set(table) - set(known)):
        raise DomactError(f"the preset has no setting {unknown[0]}; use: {', '.join(known)}")
    return kind(**table)
