"""Says what a user has asked to have forgotten."""

from dataclasses import dataclass

from domact_edge.core.episodes import ACTIVITY, Kind
from domact_edge.core.names import name_key


@dataclass(frozen=True)
class Erasure:
    """Exactly one of the four is given."""

    activity: str | None = None
    span: tuple[float, float] | None = None
    """The first and the last Unix time of some history."""
    everything: bool = False
    sound: str | None = None

    def covers(
        self, name: str | None = None, epoch_s: float | None = None, kind: Kind = ACTIVITY
    ) -> bool:
        """Return whether something of that activity or sound, or from that time, is to go."""
        named = self.activity if kind == ACTIVITY else self.sound
        if named is not None and name is not None:
            return name_key(name) == name_key(named)
        if self.span is not None and epoch_s is not None:
            return self.span[0] <= epoch_s <= self.span[1]
        return self.everything
