"""Reads array profiles, which say which channels of a device are its raw microphones."""

from dataclasses import dataclass, field
from pathlib import Path

import tomli

from domact_edge.core.errors import DomactError
from domact_edge.core.validation import validate

FIRMWARE_CONFIG = Path(__file__).parents[1] / "firmware_config"
PROFILES = FIRMWARE_CONFIG / "arrays"
USERS_PROFILES = Path("/etc/domact/arrays")
SHARED = "shared_"
"""Before a card's id, it names the ALSA device by which several programs read that card."""


@dataclass(frozen=True)
class ArrayProfile:
    channels: int
    """How many the device has when it delivers its raw microphones."""
    microphones: list[int]
    description: str = "the array"
    card_ids: list[str] = field(default_factory=list)
    positions_mm: list[list[float]] = field(default_factory=list)
    """[x, y] of each microphone, if known. It gives directions their degrees."""
    snippets: list[str] = field(default_factory=list)
    """Files under `firmware_config/` that it needs."""
    firmware: str = ""
    """What to do if it does not give its raw microphones."""

    @property
    def firmware_advice(self) -> str:
        return (
            f"{self.description} needs its {self.channels}-channel firmware for raw microphones, "
            f"and without them there is no direction{self.firmware and f': {self.firmware}'}"
        )

    def __post_init__(self) -> None:
        if not self.microphones or not all(0 <= each < self.channels for each in self.microphones):
            raise ValueError(f"microphones must be channels from 0 to {self.channels - 1}")
        if [len(point) for point in self.positions_mm] not in ([], [2] * len(self.microphones)):
            raise ValueError("positions_mm must have one [x, y] for each microphone")


def load_profile(name: str) -> ArrayProfile:
    """Read a profile by its name, or from a TOML file."""
    shipped = _by_name()
    path = shipped.get(name.lower(), Path(name))
    if not path.is_file():
        raise DomactError(f"no array {name}; give a TOML file or one of: {', '.join(shipped)}")
    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DomactError(f"{path} is not valid TOML: {error}; see docs/audio.md") from error
    return validate(ArrayProfile, table, str(path), "see docs/audio.md")


def profile_for_card(card_id: str) -> ArrayProfile | None:
    profiles = (load_profile(name) for name in reversed(_by_name()))
    return next(
        (
            profile
            for profile in profiles
            if {card_id, card_id.removeprefix(SHARED)} & set(profile.card_ids)
        ),
        None,
    )


def _by_name() -> dict[str, Path]:
    """Return the profiles' files by name. The user's come last, and win."""
    paths = (path for each in (PROFILES, USERS_PROFILES) for path in sorted(each.glob("*.toml")))
    return {path.stem.lower(): path for path in paths}
