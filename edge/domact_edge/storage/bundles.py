"""Chooses a home's bundle, and keeps copies, so that an upgrade can never strand its lessons."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import MANIFEST, Bundle, checksum
from domact_edge.storage.database import Database
from domact_edge.storage.layout import STAGING, make_shared_folder, staging_folder
from domact_edge.storage.state import BundleChoice, State

STAGING_LIMIT_S = 86_400  # an older folder was left by a command that was killed


@dataclass(frozen=True)
class Selection:
    bundle: Bundle
    problem: str | None = None
    """Why it is not the bundle that was asked for."""
    blocked: bool = False
    """Whether that one was refused because it cannot read what the home has learned."""


class Bundles:
    def __init__(self, folder: Path | None, db: Database, state: State) -> None:
        self._folder, self._db, self._state = folder, db, state

    def select(self, named: Bundle | None) -> Selection:
        """Return the bundle that the settings name, else the chosen one, else the starter."""
        offered, problem = named, None
        try:
            offered = named or self.chosen(self._state.bundles.chosen)
        except DomactError as error:
            problem = f"{error} with `domact-edge model use`"
        offered = offered or Bundle()
        if (current := self._current()) and (objection := self.objection_to(offered)):
            return Selection(current, f"staying with {current.id}, since {objection}", True)
        return Selection(offered, problem)

    def chosen(self, copy: str) -> Bundle:
        """Return one of the home's copies, checked. An empty name gives the starter."""
        return Bundle(self._folder / copy).verify() if self._folder and copy else Bundle()

    def objection_to(self, offered: Bundle) -> str | None:
        """Return why a bundle cannot read what the home has learned, if it cannot."""
        learned = "SELECT 1 FROM taught UNION SELECT 1 FROM clusters"
        if self._shares_features(offered) or not self._db.rows(learned):
            return None
        return (
            f"{offered.id} uses other features; to switch, run `domact-edge forget --everything`, "
            "switch or restart, and teach again"
        )

    def adopt(self, bundle: Bundle, choose: bool = False) -> None:
        """Record that this bundle now writes the features. With `choose`, it also lasts."""
        if self._folder is None:
            return
        before, name = self._state.bundles, copy_name(bundle)
        after = replace(before, current=name)
        if choose and (chosen := "" if name == copy_name(Bundle()) else name) != before.chosen:
            after = BundleChoice(name, chosen, before.chosen)
        if not _is_whole(self._folder / name):  # else it may be in use, and a kill would tear it
            with staged(self._folder, bundle) as copy:
                shutil.rmtree(self._folder / name, ignore_errors=True)
                copy.rename(self._folder / name)
        if after != before:
            with self._db.transaction():
                if not self._shares_features(bundle):
                    self._db.run("DELETE FROM examples")
                self._state.bundles = after
        delete_copies(self._folder, but=set(vars(after).values()))

    def _current(self) -> Bundle | None:
        with suppress(DomactError):
            if self._folder and (copy := self._state.bundles.current):
                return Bundle(self._folder / copy)
        return None

    def _shares_features(self, offered: Bundle) -> bool:
        current = self._current()
        return current is None or offered.manifest.features.reads_features_of(
            current.manifest.features
        )


def copy_name(bundle: Bundle) -> str:
    """Return the folder's name for a copy. It is a hash, which also marks the folder as ours."""
    return f"bundle-{checksum(json.dumps(json.loads(bundle.manifest_file)).encode())[:12]}"


@contextmanager
def staged(home: Path, bundle: Bundle) -> Iterator[Path]:
    """Write a bundle durably to a temporary folder in the home, where the daemon can read it."""
    files = {name: bundle.read(name) for name in bundle.manifest.checksums}
    with staging_folder(home) as staging:
        folder = make_shared_folder(staging / "bundle")
        for name, content in {**files, MANIFEST: bundle.manifest_file}.items():
            with (folder / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fchmod(file.fileno(), 0o660)
                os.fsync(file.fileno())
        yield folder


def delete_copies(home: Path, but: set[str | None]) -> None:
    """Delete the copies that domact made, except those named. The user's own folders stay."""
    for folder in home.glob("bundle-*"):
        with suppress(DomactError, OSError):
            if folder.name not in but and folder.name == copy_name(Bundle(folder)):
                shutil.rmtree(folder)
    for folder in home.glob(f"{STAGING}*"):
        with suppress(OSError):
            if not but or time.time() - folder.stat().st_mtime > STAGING_LIMIT_S:
                shutil.rmtree(folder)


def _is_whole(folder: Path) -> bool:
    with suppress(DomactError):
        return bool(Bundle(folder).verify())
    return False
