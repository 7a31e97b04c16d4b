"""Presets: TOML files that give the features, the network and how to fit it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import tomli

from domact_edge.core.errors import DomactError
from domact_edge.core.validation import validate
from domact_edge.features.config import FeatureConfig, MfccConfig, ScatteringConfig

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

PRESETS = Path(__file__).parent / "presets"
WIDTH = {"width": True}
"""Marks the settings of a network that `--width` scales."""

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

    def changed(self, width: float = 1, shuffle_and_mix: bool = False, **fit: Any) -> "Recipe":
        """With every layer so much wider, and with those of the fit settings that are not None."""
        network = self.network if width == 1 else {**self.network, "width": width}
        given = {key: value for key, value in fit.items() if value is not None}
        if shuffle_and_mix:
            given["augmentation"] = {"shuffle_and_mix": 0.5, **self.fit.get("augmentation", {})}
        return replace(self, network=network, fit={**self.fit, **given})


def read_recipe(model: str, preset: str) -> Recipe:
    """`model` is `classifier` or `clusters`; `preset` is a name or a file."""
    shipped = {path.stem: path for path in sorted((PRESETS / model).glob("*.toml"))}
    path = shipped.get(preset.lower(), Path(preset))
    if not path.is_file():
        raise DomactError(f"no preset {preset}; give a TOML file or one of: {', '.join(shipped)}")
    try:
        tables = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DomactError(f"{path} is not valid TOML: {error}") from error
    base = tables.pop("like", None)
    own = build(Recipe, tables)
    if base is None:
        return own
    if base not in shipped or shipped[base] == path:
        raise DomactError(f"{path} is like {base}, which is none of: {', '.join(shipped)}")
    inherited = vars(read_recipe(model, base))
    return Recipe(**{name: {**table, **vars(own)[name]} for name, table in inherited.items()})


def build(kind: type[Config], table: Mapping[str, Any]) -> Config:
    """Return the settings that a table of a preset gives, checked against their types."""
    return validate(kind, table, "the preset", "see docs/training.md")


def build_network(
    network: Mapping[str, Any], kinds: Mapping[str, tuple[Any, Any]]
) -> tuple[Any, Any]:
    """The class that a `[network]` table names, by default the first, and its settings."""
    table = dict(network)
    kind, width = table.pop("kind", next(iter(kinds))), table.pop("width", 1)
    if kind not in kinds:
        raise DomactError(f"no network of the kind {kind}; use one of: {', '.join(kinds)}")
    module, config = kinds[kind][0], build(kinds[kind][1], table)
    widths = [each.name for each in fields(config) if each.metadata == WIDTH]
    return module, replace(config, **{n: _scaled(getattr(config, n), width) for n in widths})


def _scaled(size: Any, width: float) -> Any:
    if isinstance(size, int):
        return max(1, round(size * width))
    return tuple(_scaled(each, width) for each in size)
