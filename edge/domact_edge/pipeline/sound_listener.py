"""Says which sounds are on in a stream. `run` and `classify` both use it."""

from collections.abc import Mapping, Sequence

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.clock import Clock
from domact_edge.core.ndarrays import Floats
from domact_edge.models.sound_model import SoundModel
from domact_edge.sounds.bands import Bands, RecentSound
from domact_edge.sounds.choices import Choices, apply_choices
from domact_edge.sounds.classes import ClassDetector
from domact_edge.sounds.detection import Detection
from domact_edge.sounds.lessons import TaughtSound, unpack_all
from domact_edge.sounds.network import network_detections
from domact_edge.sounds.short import ShortDetector, ShortSound
from domact_edge.sounds.steady import SteadyDetector, SteadySound
from domact_edge.tracking.sounds import SoundTracker
from domact_edge.tracking.tracker import Event

JITTER_S = 0.5  # of a live clock
MADE_BY_PEOPLE = {"talk"}
NEVER_REPLACED = {"alarm"}  # teaching the oven's timer must not hide the smoke alarm


class SoundListener:
    """Holds what one stream believes about sounds. Call it from one thread."""

    def __init__(
        self,
        clock: Clock,
        network_sounds: Sequence[str] = (),
        sound_model: SoundModel | None = None,
        taught: Sequence[TaughtSound] = (),
        choices: Choices | None = None,
    ) -> None:
        """Take the names of the sounds that the bundle scores, and the home's own sounds."""
        self._clock, self._model, self._tracker = clock, sound_model, SoundTracker(clock)
        self._chosen = apply_choices(choices or {}, sound_model.class_names if sound_model else ())
        self.recent = RecentSound()
        """What live lessons learn from. `forget` clears it."""
        self._bands, self._can_hear = Bands(), False
        self._heard_s: dict[str, float] = {}
        self._steady: SteadyDetector | None = None
        self._network_sounds, self._taught = network_sounds, taught
        self._choose_sounds()

    def replace(
        self,
        network_sounds: Sequence[str] | None = None,
        taught: Sequence[TaughtSound] | None = None,
    ) -> list[Event]:
        """Take another bundle's names or other taught sounds. End the sounds that are gone."""
        before = self._network_sounds, self._taught
        self._network_sounds = before[0] if network_sounds is None else network_sounds
        self._taught = before[1] if taught is None else taught
        if (self._network_sounds, self._taught) != before:
            self._choose_sounds()
        return self._tracker.end([n for n in self._tracker.on if n not in self.names], "changed")

    def hear(self, samples: Floats, power: Floats) -> list[Event]:
        """Take one microphone's new samples, and the frames of its spectrogram that they fill."""
        self._can_hear = True
        if not len(bands := self._bands.push(power)):
            return []
        self.recent.add(bands)
        on, found = self._tracker.on, []
        if self._classes:
            found += self._classes.push(samples, bands, on)
        if self._short:
            found += self._short.push(bands)
        if self._steady:
            found += self._steady.push(bands, on)
        return self._update(found, self._by_second, 0) if found or on else []

    def take(self, scores: Mapping[str, float], heard_s: float) -> list[Event]:
        """Take the network's probabilities of its sounds in the last `heard_s` seconds."""
        self._can_hear = True
        found = network_detections(scores, heard_s, self._thresholds, self._tracker.on)
        looked_for = [*self._thresholds] if heard_s >= WINDOW_S else []  # less proves no absence
        return self._update(found, looked_for, max(heard_s - 1, 0))

    def scored(self, scores: Mapping[str, float]) -> list[str]:
        """Return the network's sounds in one window, whatever came before it."""
        return [each.sound for each in network_detections(scores, WINDOW_S, self._thresholds, ())]

    def interrupt(self, reason: str) -> list[Event]:
        """End every sound, and know nothing until the next is heard."""
        self._bands, self._can_hear = Bands(), False
        self._heard_s.clear()
        self._steady = None
        self._start_detectors()
        return self._tracker.interrupt(reason)

    def state(self) -> dict[str, bool | None]:
        """Return the payload of the `sounds` topic."""
        return {name: name in self._tracker.on if self._can_hear else None for name in self.names}

    def since_s(self) -> dict[str, float]:
        """Return when each sound that is on began, on the clock."""
        return {name: episode.began_s for name, episode in self._tracker.on.items()}

    @property
    def means_occupied(self) -> bool:
        """Whether a sound is on that a person must be making."""
        return not self._made_by_people.isdisjoint(self._tracker.on)

    @property
    def hears_samples(self) -> bool:
        """Whether `hear` can find any sound."""
        return bool(self._by_second)

    def pop_heard(self) -> list[str]:
        """Return the names of the sounds heard in the last window, and drop older ones."""
        start_s = self._clock.now_s() - WINDOW_S + JITTER_S
        self._heard_s = {name: at_s for name, at_s in self._heard_s.items() if at_s > start_s}
        return [name for name in self.names if name in self._heard_s]

    def _update(self, found: list[Detection], looked_for: list[str], ago_s: float) -> list[Event]:
        """Track some detections, which count as heard so long ago."""
        for each in found:
            at_s = self._clock.now_s() - ago_s
            self._heard_s[each.sound] = max(self._heard_s.get(each.sound, at_s), at_s)
        return self._tracker.update(found, looked_for)

    def _choose_sounds(self) -> None:
        """Settle the names. A taught sound takes the place of a built-in one with its name."""
        thresholds, class_sounds = self._chosen
        self._learned = unpack_all(self._taught)
        own = dict.fromkeys(name for name, _ in self._learned)
        self._thresholds = {
            name: thresholds[name]
            for name in self._network_sounds
            if thresholds.get(name, 2) <= 1 and name not in own
        }
        self._class_sounds = {
            name: each
            for name, each in class_sounds.items()
            if name not in own or name in NEVER_REPLACED
        }
        self._by_second = [*{**self._class_sounds, **own}]
        self.names = [*self._thresholds, *self._by_second]
        """Every sound that can be announced."""
        self._made_by_people = MADE_BY_PEOPLE - {*own}
        self._made_by_people |= {each.name for each in self._taught if each.occupied}
        self._start_detectors()

    def _start_detectors(self) -> None:
        short = [(name, each) for name, each in self._learned if isinstance(each, ShortSound)]
        steady = [(name, each) for name, each in self._learned if isinstance(each, SteadySound)]
        self._short = ShortDetector(short) if short else None
        self._steady = (self._steady or SteadyDetector()) if steady else None
        if self._steady:  # it keeps the room's floor, and the gains of the sounds that are on
            self._steady.listen_for(steady)
        self._classes = None
        if self._model and self._class_sounds:
            self._classes = ClassDetector(self._model, self._class_sounds)
