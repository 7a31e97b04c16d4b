"""Plays real days' activities in a simulated home, as one unbroken stream.

An activity is played in stretches of half a minute to three minutes. A stretch keeps to one
recordist for each sound, so a recording that misleads the classifier misleads it for a while.
Appliances start and stop by themselves. Nothing is aligned with the windows.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from render_homes import ACTIVITIES, MACHINE, RATE, WINDOW, Home, Pool

STRETCH_S, APPLIANCE_S = (30, 180), (300, 1200)
STRETCHES, TAKES = 10, 3  # that are rendered of an activity, and windows of each
FADE = RATE // 20
RISE = np.sin(np.linspace(0, np.pi / 2, FADE, dtype="f4"))[:, None]

Spans = list[tuple[str, float]]
"""Each activity, and its seconds."""


class Days:
    def __init__(self, home: Home, pool: Pool) -> None:
        self._home, self._pool, self._rng = home, pool, home.rng
        self._takes = cache(self._render)

    def play(self, spans: Spans) -> Iterator[np.ndarray]:
        """Yield (frames, 4) of 16-bit samples."""
        total_s = sum(seconds for _, seconds in spans)
        floor = self._excerpts([self._scaled(self._home.floor())], total_s)
        layers = floor, self._appliances(total_s), self._activities(spans)
        offset = (self._home.offset.T * 2**15).astype("f4")
        for first, second, third in zip(*map(_in_windows, layers), strict=False):
            yield (first + second + third + offset).clip(-(2**15), 2**15 - 1).round().astype("<i2")

    def _activities(self, spans: Spans) -> Iterator[np.ndarray]:
        for activity, seconds in spans:
            if activity == "absence":
                yield from self._stretches("machine", seconds, APPLIANCE_S, chance=0.3)
            else:
                yield from self._stretches(activity, seconds, STRETCH_S)

    def _appliances(self, seconds: float) -> Iterator[np.ndarray]:
        return self._stretches("absence", seconds, APPLIANCE_S, chance=0.5)

    def _stretches(self, activity, seconds, lengths_s, chance=1.0) -> Iterator[np.ndarray]:
        while seconds > 0:
            length_s = min(self._rng.uniform(*lengths_s), seconds)
            seconds -= length_s
            takes = [np.zeros((WINDOW, 4), "f4")]
            if self._rng.random() < chance:
                takes = self._takes(activity, int(self._rng.integers(STRETCHES)))
            yield from self._excerpts(takes, length_s)

    def _excerpts(self, takes, seconds) -> Iterator[np.ndarray]:
        """Yield random excerpts, cross-faded. The first begins where a sound does."""
        left, start, tail = round(seconds * RATE), 0, np.zeros((FADE, 4), "f4")
        while left:
            take = takes[self._rng.integers(len(takes))]
            length = min(WINDOW - FADE - start, left)
            excerpt = take[start : start + length].copy()
            excerpt[:FADE] = (take[start : start + FADE] * RISE + tail * RISE[::-1])[:length]
            yield excerpt
            tail, left = take[start + length :][:FADE], left - length
            start = int(self._rng.integers(RATE // 2, WINDOW // 2))

    def _render(self, activity: str, _stretch: int) -> list[np.ndarray]:
        pool = {
            name: [some[self._rng.integers(len(some))]] for name, some in self._pool.items() if some
        }
        steady = not ACTIVITIES.get(activity, MACHINE)[2]
        return [
            self._scaled(self._home.play(pool, activity)) for _ in range(1 if steady else TAKES)
        ]

    def _scaled(self, sound: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((sound * self._home.sensitivity * 2**15).T, "f4")


def _in_windows(pieces: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    rest = np.empty((0, 4), "f4")
    for piece in pieces:
        rest = np.concatenate([rest, piece])
        if len(rest) >= WINDOW:
            yield rest[:WINDOW]
            rest = rest[WINDOW:]


def shared_out(spans: Spans, count: int) -> list[Spans]:
    """Cut days into so many parts with like numbers of changes. Each begins with an empty room."""
    spans = [(activity, seconds) for activity, seconds in spans if activity and seconds >= 1]
    empty = [index for index, (activity, _) in enumerate(spans) if activity == "absence"]
    cuts = [min(empty, key=lambda at: abs(at - part * len(spans) / count)) for part in range(count)]
    spans += spans[: cuts[0]]
    return [spans[start:stop] for start, stop in zip(cuts, [*cuts[1:], None], strict=True)]
