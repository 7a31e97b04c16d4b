"""Defines every request that a home answers. Each is checked as it is made or decoded."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from domact_edge.adaptation.profiles import MOST_ASKED, Found
from domact_edge.core.errors import DomactError
from domact_edge.storage.erasure import Erasure

SHORTEST_MINUTES, LONGEST_MINUTES = 0.25, 60  # of a lesson, a recording, and what memory holds
LONGEST_SPAN_MINUTES = 24 * 60
LONGEST_SOUND_MINUTES = 5  # the daemon holds no more of the fine spectrum

RowId = Annotated[int, Meta(ge=0, le=2**53)]


class Reply(Struct, frozen=True):
    message: str
    """For people."""
    details: dict[str, Any] = {}
    """For programs."""
    ok: bool = True


class Request(Struct, tag_field="op", forbid_unknown_fields=True):
    reads_only: ClassVar[bool] = False
    needs_daemon: ClassVar[bool] = False
    erases: ClassVar[bool] = False

    @property
    def op(self) -> str:
        return str(self.__struct_config__.tag)


class Sync(Request, tag="sync"):
    """Has the daemon write what it holds, and say which bundle and runtime it uses."""

    reads_only = needs_daemon = True


class Snapshot(Request, tag="snapshot"):
    reads_only = needs_daemon = True


class ShowModel(Request, tag="model"):
    reads_only = True


class ListLessons(Request, tag="lessons"):
    reads_only = True


class ListNames(Request, tag="names"):
    reads_only = True


class ListClusters(Request, tag="clusters"):
    reads_only = True


class UseBundle(Request, tag="use_bundle"):
    folder: str
    """Where the client has staged it in the home, since the service can read nowhere else."""


class RevertBundle(Request, tag="revert_bundle"):
    pass


class Learn(Request, tag="learn"):
    """Stores a lesson whose features the client has computed from recordings."""

    activity: str
    bundle: str
    examples: list[bytes]
    occupied: bool | None = None
    step: RowId | None = None
    """An earlier lesson of the same command, with which this one is undone."""


class LearnSound(Request, tag="learn_sound"):
    """Stores a sound that the client has learned from recordings."""

    sound: str
    content: bytes
    summary: str
    occupied: bool | None = None


class AdoptClusters(Request, tag="adopt"):
    """Stores what discovery found."""

    bundle: str
    erasures: int
    """The home's count of them when discovery began."""
    found: list[Found]
    examples: list[tuple[str, bytes]]
    """Windows from recordings for the clusters to keep, each with what it was heard as."""
    count: int | None


class NameCluster(Request, tag="name"):
    cluster: int
    name: str
    """An empty name takes the name away."""
    occupied: bool | None = None


class Undo(Request, tag="undo"):
    erases = True


class ForgetLesson(Request, tag="forget_lesson"):
    erases = True
    lesson: RowId


class Forget(Request, tag="forget"):
    erases = True
    erasure: Erasure


class Mute(Request, tag="mute"):
    muted: bool
    lock: bool = False
    remote: bool = False


class Timed(Request):
    needs_daemon = True
    activity: str
    minutes: float

    def __post_init__(self) -> None:
        check_minutes(self.minutes)


class StartLesson(Timed, tag="teach"):
    occupied: bool | None = None


class TeachRecent(Request, tag="teach_recent"):
    """Says what the last minutes were."""

    activity: str
    minutes: float
    occupied: bool | None = None

    def __post_init__(self) -> None:
        check_minutes(self.minutes, LONGEST_SPAN_MINUTES)


class TeachSpan(Request, tag="teach_span"):
    """Says what a range of Unix time was."""

    activity: str
    since_s: float
    until_s: float
    occupied: bool | None = None


class Rename(Request, tag="rename"):
    """Gives a taught activity or sound another name. With `merge`, that is an existing one's."""

    erases = True
    old: str
    new: str
    merge: bool = False


class Mark(Request, tag="mark"):
    """Says whether an activity or a taught sound means that someone is in."""

    name: str
    occupied: bool


class TimedSound(Request):
    needs_daemon = True
    sound: str
    minutes: float
    occupied: bool | None = None

    def __post_init__(self) -> None:
        check_minutes(self.minutes, LONGEST_SOUND_MINUTES)


class StartSoundLesson(TimedSound, tag="teach_sound"):
    pass


class TeachRecentSound(TimedSound, tag="teach_recent_sound"):
    pass


class StartRecording(Timed, tag="record"):
    pass


class StopLesson(Request, tag="stop_teaching"):
    needs_daemon = True


class StopRecording(Request, tag="stop_recording"):
    needs_daemon = True


class Discover(Request, tag="discover"):
    needs_daemon = True
    clusters: int | None = None

    def __post_init__(self) -> None:
        if self.clusters is not None and not 2 <= self.clusters <= MOST_ASKED:
            raise DomactError(f"ask for 2 to {MOST_ASKED} clusters, or leave the number out")


AnyRequest = (
    Sync | Snapshot | ShowModel | ListLessons | ListClusters | UseBundle | RevertBundle | Learn
    | AdoptClusters | NameCluster | Undo | ForgetLesson | Forget | Mute | StartLesson | TeachRecent
    | StartRecording | StopLesson | StopRecording | Discover | LearnSound | StartSoundLesson
    | TeachRecentSound | TeachSpan | Rename | Mark | ListNames
)  # fmt: skip


def check_minutes(minutes: float, longest: float = LONGEST_MINUTES) -> None:
    if not SHORTEST_MINUTES <= minutes <= longest:
        raise DomactError(f"give a time from 15 seconds to {longest} minutes")
