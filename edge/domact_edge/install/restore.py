"""Restores a room from a backup: its home, its settings and its device at the broker."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from domact_edge.config import read_settings
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import systemd
from domact_edge.install.home_settings import CONFIG, HomeSettings, Restored, locate
from domact_edge.install.layout import Root
from domact_edge.mqtt.identity import fingerprint, retained_topics, settle
from domact_edge.storage import restoring, rooms
from domact_edge.storage.archive import SETTINGS, Reader
from domact_edge.storage.database import Database
from domact_edge.storage.layout import DATABASE, holds_a_home
from domact_edge.storage.state import Identity, State

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    lessons: int
    clusters: int
    identity: Identity | None
    muted: bool
    config: Path | None
    """Where the backup's settings were written, if they were."""
    kept: Path | None
    """The backup of the home that was replaced."""


def find_target(
    reader: Reader, root: Root, state_dir: Path | None, config: Path | None, name: str | None
) -> HomeSettings:
    """Return the home that a backup is to replace. Unless told, that is its own room's."""
    known, own = rooms.known_rooms(root / ""), reader.label.room
    if own and not (state_dir or config or name):
        if rooms.find_room(own, known):
            name = own
        elif any(room.settings()["room"] != rooms.UNNAMED for room in known):
            raise DomactError(
                f"{reader.name} is a backup of {own}, which is not a room here; add it with "
                "`domact-edge install --room`, or give the --room that it is to replace"
            )
    return locate(root, state_dir, config, name)


def restore(reader: Reader, target: HomeSettings, with_settings: bool) -> Outcome:
    """Check a backup whole, and only then stop the room's service and replace its home."""
    if target.room and target.room.is_enabled:
        target.root.require_permission(f"domact-edge restore {shlex.quote(reader.name)}")
    if with_settings:
        _require_free_name(reader, target)
    with restoring.unpacked(reader, target.home) as home:
        new = home.folder
        assert new is not None
        settings = _settings(reader, new, target) if with_settings else None
        with _stopped(target):
            _carry_on(home.state, target.home, with_settings)
            bundles = home.state.bundles
            if settings and settings.lost_model and bundles.current:
                home.state.bundles = replace(bundles, chosen=bundles.current)
                log.info("the bundle that `model` named is not here, so its copy is used instead")
            counts = len(home.lessons.all()), len(home.clusters.active())
            state = home.state.identity, bool(home.state.mute)
            home.close()
            kept = restoring.keep(target.home, target.values().get("room"), target.read())
            if settings:
                target.write(settings)
            restoring.swap_in(new, target.home)
    return Outcome(*counts, *state, target.config if settings else None, kept)


def _require_free_name(reader: Reader, target: HomeSettings) -> None:
    """Refuse to give a room the name and the device of another on this machine."""
    own, known = reader.label.room, rooms.known_rooms(target.root / "")
    if own and target.room and rooms.find_room(own, known) not in (None, target.room):
        raise DomactError(
            f"{reader.name} is a backup of {own}, which is another room here; restore it there, "
            "or give --no-settings to copy only what it has learned and heard"
        )


def _settings(reader: Reader, new: Path, target: HomeSettings) -> Restored | None:
    if CONFIG not in (saved := restoring.settings_in(new)):
        return None
    try:
        values = read_settings(new / SETTINGS / CONFIG)
    except DomactError as error:
        problem = str(error).removeprefix(str(new / SETTINGS / CONFIG)).partition("; ")[0]
        raise DomactError(
            f"the config in {reader.name}{problem}; upgrade domact if the backup is from a newer "
            "one, or give --no-settings"
        ) from error
    return target.prepare(saved, values)


@contextmanager
def _stopped(target: HomeSettings) -> Iterator[None]:
    """Hold a home's lock. If a service runs it, that stops first and starts again after."""
    room = target.room
    with ExitStack() as stack:
        if room and room.is_enabled and systemd.is_booted():
            target.root.systemctl("stop", room.service)
            stack.callback(target.root.systemctl, "start", room.service)
        problem = f"domact is running with the home in {target.home}; stop it, then restore again"
        stack.enter_context(restoring.locked(target.home, problem))
        yield


def _carry_on(state: State, folder: Path, as_its_device: bool) -> None:
    """Give a restored home what must outlast the one in the folder: its mute, and its topics.

    A new card that has run by itself is a second device at the broker, which is then removed.
    """
    if state.pending_ends:  # what went on at the backup has long ended, and must not end again
        state.pending_ends = ()
    if not holds_a_home(folder):
        return
    try:
        with closing(Database(folder / DATABASE)) as db:
            old = State(db)
            mute, here, stale, announced = old.mute, old.identity, old.stale_topics, old.announced
    except DomactError:  # it is damaged
        return
    if mute and state.mute != "locked":
        state.mute = mute
    if here is None or here.box != fingerprint(folder):
        return
    own = state.identity or here
    if own.id == here.id or (not as_its_device and (own.node, own.room) != (here.node, here.room)):
        # The broker has what was last published from here, not what the backup had.
        state.identity, state.stale_topics = here, stale
        state.announced = tuple(sorted({*state.announced, *announced}))
    else:
        state.identity = settle(own, replace(own, box=here.box))[0]
        state.stale_topics = (*stale, *retained_topics(here))
