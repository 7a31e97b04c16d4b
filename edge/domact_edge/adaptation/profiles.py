"""Describes a cluster in plain numbers, which can be sent, stored and shown without NumPy."""

from dataclasses import dataclass, field
from itertools import accumulate, groupby

MOST_ASKED = 64  # clusters that a user may ask for
USUAL_SHARE = 0.7  # the usual hours are the fewest that hold this much


@dataclass(frozen=True)
class Profile:
    """What lets a person name a cluster without listening to it."""

    share: float = 0
    likeliest_activity: str = ""
    agreement: float = 0
    """The share of its windows that have that activity."""
    direction_deg: int | None = None
    hours: list[float] = field(default_factory=lambda: [0] * 24)
    """Its share in each hour of the day, local time; zeros if it was found in recordings."""

    @property
    def usual_hours(self) -> str:
        ranked = sorted(range(len(self.hours)), key=self.hours.__getitem__)[::-1]
        count = 1 + sum(held < USUAL_SHARE for held in accumulate(self.hours[h] for h in ranked))
        usual = sorted(hour for hour in ranked[:count] if self.hours[hour])
        runs = [[h for _, h in run] for _, run in groupby(enumerate(usual), lambda x: x[1] - x[0])]
        return ", ".join(f"{run[0]:02d}-{run[-1] + 1:02d}" for run in runs)


@dataclass(frozen=True)
class Found:
    """A cluster that discovery has found, before it has an id."""

    centre: list[float]
    radius: float
    profile: Profile
