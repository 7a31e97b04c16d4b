"""Says where a home is, and what its files are called."""

import os
import stat
from pathlib import Path

from domact_edge.core.errors import DomactError

DATABASE = "home.sqlite"
BACKUPS = "home.backup-*.sqlite"
DAMAGED = "home.damaged-*.sqlite"
RESCUED = "home.rescued"
RECORDINGS = "recordings"
ENGINES = "engines"
SOUND_MODEL = "yamnet.tflite"
STAGING = ".domact-staging-"
SOCKET = "control.sock"
SYSTEM_FOLDER = Path("/var/lib/domact")
LEAST_FREE_BYTES = 200_000_000


class StorageError(DomactError):
    """The disk or the database refused."""


class HomeInUse(DomactError):
    """Another process holds the home's lock."""


def default_folder() -> Path:
    """Return the service's home where one is installed, or else the user's own."""
    if SYSTEM_FOLDER.exists():
        return SYSTEM_FOLDER
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "domact"


def holds_a_home(folder: Path) -> bool:
    try:
        return (folder / DATABASE).exists() and (folder / DATABASE).stat().st_size > 0
    except PermissionError as error:
        raise no_permission(folder) from error


def create_private(path: Path) -> None:
    """Make an empty file for the service and its group, who take turns to write a home."""
    path.touch(0o600)
    path.chmod(0o660)


def open_to_group(folder: Path) -> Path:
    """Let the group write a folder, whatever the umask was."""
    if not (mode := folder.stat().st_mode) & stat.S_IWGRP:
        folder.chmod(mode | stat.S_IRWXG)
    return folder


def no_permission(folder: Path | None) -> DomactError:
    return DomactError(
        f"no permission for the home in {folder}; join its group (sudo adduser $USER domact, then "
        "log in again or run `newgrp domact`), or give another --state-dir"
    )
