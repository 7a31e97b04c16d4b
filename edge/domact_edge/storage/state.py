"""Keeps a home's single values, each with its type, as JSON in the `state` table."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_args

import msgspec

from domact_edge.core.episodes import ACTIVITY, Kind
from domact_edge.storage.database import Database

Value = TypeVar("Value")
Mute = Literal["muted", "locked", "unreadable"] | None
"""`unreadable` stands in for a switch whose saved state was lost, and counts as locked."""


@dataclass(frozen=True)
class BundleChoice:
    """Which of the home's copies of bundles count, by folder. An empty name is the starter."""

    current: str | None = None
    """The bundle that last wrote features. It stays in use if another cannot read them."""
    chosen: str = ""
    previous: str | None = None
    """What was chosen before, for `model revert`."""


@dataclass(frozen=True)
class Identity:
    """Who this home is at the broker, and the settings under which it last published."""

    id: str
    box: str = ""
    """A fingerprint of the machine and the folder, which tells a copy from its original."""
    seniority: tuple[int, float] = (0, 0)
    """How many boxes had this id before, and when this one took it. The lower keeps it."""
    broker: str | None = None
    node: str | None = None
    room: str | None = None
    discovery_prefix: str | None = None

    @property
    def prefix(self) -> str:
        return f"domact/{self.node or self.id}/"


@dataclass(frozen=True)
class PendingEnd:
    """An activity or a sound whose end a subscriber may not have heard."""

    id: str
    activity: str
    """Or the sound's name."""
    since_s: float
    end: dict[str, Any] | None = None
    kind: Kind = ACTIVITY


class Field(Generic[Value]):
    """One row of the table, as an attribute. A value that cannot be read gives the default."""

    __orig_class__: Any

    def __init__(self, default: Value, if_unreadable: Value | None = None) -> None:
        self._default, self._if_unreadable = default, if_unreadable or default

    def __set_name__(self, _owner: type, name: str) -> None:
        self._key, (self._type,) = name, get_args(self.__orig_class__)

    def __get__(self, state: "State", _owner: type) -> Value:
        found = state.db.column("SELECT value FROM state WHERE key = ?", self._key)
        try:
            return msgspec.json.decode(found[0], type=self._type) if found else self._default
        except (msgspec.DecodeError, TypeError):
            return self._if_unreadable

    def __set__(self, state: "State", value: Value) -> None:
        # Unlike a REPLACE, this leaves the index's page unwritten.
        upsert = "INSERT INTO state VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
        state.db.run(upsert, self._key, msgspec.json.encode(value).decode())


class State:
    mute = Field[Mute](None, if_unreadable="unreadable")
    age_s = Field[float](0)
    """The home's running time. Unlike the calendar, it never jumps."""
    occupied_epoch_s = Field[float](0)
    cluster_count = Field[int | None](None)
    """The number of clusters that was last asked for, which nightly discovery keeps to."""
    erasures = Field[int](0)
    """Counts the times that history was erased, so that a result from before can be refused."""
    bundles = Field[BundleChoice](BundleChoice())
    identity = Field[Identity | None](None)
    stale_topics = Field[tuple[str, ...]](())
    """Retained topics from earlier settings, which are still to be cleared."""
    announced = Field[tuple[str, ...]](())
    """The hashed key of each activity and sound that Home Assistant was ever told of."""
    untaught_sounds = Field[tuple[str, ...]](())
    """Those that were last announced, for a command that must announce them without the models."""
    pending_ends = Field[tuple[PendingEnd, ...]](())

    def __init__(self, db: Database) -> None:
        self.db = db
