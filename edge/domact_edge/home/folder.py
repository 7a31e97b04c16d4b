"""Where a home is."""

import os
from pathlib import Path

from domact_edge.core.errors import DomactError

DATABASE = "home.sqlite"
RECORDINGS = "recordings"
ENGINES = "engines"
SOCKET = "control.sock"
OFFERED = "offered-bundle"
UNREADABLE = "unreadable"
"""Stands in for a mute switch whose saved state was lost. It counts as muted."""
SYSTEM_FOLDER = Path("/var/lib/domact")


def default_folder() -> Path:
    """The service's, where one is installed; else the user's own."""
    if SYSTEM_FOLDER.exists():
        return SYSTEM_FOLDER
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "domact"


def create_private(path: Path) -> None:
    """An empty file for the service and its group, who take turns to write a home."""
    path.touch(0o600)
    path.chmod(0o660)


def no_permission(folder: Path | None) -> DomactError:
    return DomactError(
        f"no permission for the home in {folder}; join its group (sudo adduser $USER domact, then "
        "log in again or run `newgrp domact`), or give another --state-dir"
    )
