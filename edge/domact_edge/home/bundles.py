"""Which bundle a home runs. It keeps a copy, so that an upgrade can never strand its lessons."""

import json
import os
import shutil
import stat
from dataclasses import asdict, dataclass
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.home.store import Store
from domact_edge.models.bundle import MANIFEST, Bundle, checksum

COPIES = "bundle"  # their folders' names start so
CURRENT, PREVIOUS = "bundle", "previous_bundle"


@dataclass(frozen=True)
class Copy:
    """Which copy counts is a note in the database, so that a switch is one atomic write."""

    folder: str = COPIES
    chosen: bool = False
    """By `model use`. Otherwise the home follows the starter through upgrades."""


def noted_copy(store: Store, note: str = CURRENT) -> Copy | None:
    noted = store.note(note, {} if note == CURRENT else None)
    if store.folder is None or noted is None or not (store.folder / Copy(**noted).folder).exists():
        return None
    return Copy(**noted)


def choose_bundle(store: Store, named: Bundle | None) -> tuple[Bundle, str | None]:
    """The one `named` in the settings, else the one chosen, else the starter; and a notice if it
    cannot be that one.
    """
    copy, own, notice = noted_copy(store), None, None
    if store.folder and copy:
        try:
            own = Bundle(store.folder / copy.folder)
            if copy.chosen and not named:
                return own.verify(), None
        except DomactError as error:
            notice = f"{error} with `domact-edge model use`" if copy.chosen else None
    offered = named or Bundle()
    if own and (objection := objection_to(store, own, offered)):
        return own, f"staying with the bundle {own.id}, since {objection}"
    if store.folder and store.writable and not notice and not _same(own, offered):
        keep_copy(store, own, offered, chosen=False)
    return offered, notice


def objection_to(store: Store, own: Bundle, offered: Bundle) -> str | None:
    """Why the offered bundle cannot read what the home has learned."""
    if own.manifest.features == offered.manifest.features:
        return None
    taught = [name for (name,) in store.db.execute("SELECT DISTINCT activity FROM lessons")]
    if not taught and not store.db.execute("SELECT 1 FROM clusters").fetchone():
        return None
    return (
        f"{offered.id} uses other features; to switch, run `domact-edge forget --everything`, "
        f"switch or restart, and teach again: {', '.join(taught) or 'nothing'}"
    )


def keep_copy(store: Store, own: Bundle | None, bundle: Bundle, chosen: bool) -> None:
    assert store.folder is not None
    before = noted_copy(store)
    digest = checksum(json.dumps(asdict(bundle.manifest)).encode())
    copy = Copy(f"{COPIES}-{digest[:12]}", chosen)
    if not _is_whole(store.folder / copy.folder):  # else it may be in use, and a kill would tear it
        write_copy(store.folder / copy.folder, bundle)
    with store.db:
        if own and own.manifest.features != bundle.manifest.features:
            store.db.execute("DELETE FROM examples")
        if before and before != copy and (chosen or before.chosen):
            store.set_note(PREVIOUS, asdict(before))
        store.set_note(CURRENT, asdict(copy))
    kept = {each.folder for each in (copy, noted_copy(store, PREVIOUS)) if each}
    for folder in (*store.folder.glob(f"{COPIES}-*"), store.folder / COPIES):
        if folder.name not in kept and folder.resolve() != bundle.folder.resolve():
            shutil.rmtree(folder, ignore_errors=True)


def write_copy(folder: Path, bundle: Bundle) -> None:
    """On the disk for good before anything points to it."""
    files = {name: bundle.read(name) for name in bundle.manifest.checksums}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o770)
    if not (mode := folder.stat().st_mode) & stat.S_IWGRP:  # the service and its group take turns
        folder.chmod(mode | stat.S_IRWXG)
    for name, content in {**files, MANIFEST: bundle.manifest.text.encode()}.items():
        with (folder / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), 0o660)
            os.fsync(file.fileno())


def _is_whole(folder: Path) -> bool:
    try:
        Bundle(folder).verify()
    except DomactError:
        return False
    return True


def _same(own: Bundle | None, offered: Bundle) -> bool:
    return own is not None and own.manifest == offered.manifest
