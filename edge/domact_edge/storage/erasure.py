"""Says what a user has asked to have forgotten."""

from dataclasses import dataclass

from domact_edge.core.names import name_key


@dataclass(frozen=True)
class Erasure:
    """Exactly one of the three is given."""

    activity: str | None = None
    span: tuple[float, float] | None = None
    """The first and the last Unix time of some history."""
    everything: bool = False

    def covers(self, activity: str | None = None, epoch_s: float | None = None) -> bool:
        """Return whether something of that activity, or from that time, is to go."""
        if self.activity is not None and activity is not None:
            return name_key(activity) == name_key(self.activity)
        if self.span is not None and epoch_s is not None:
            return self.span[0] <= epoch_s <= self.span[1]
        return self.everything
