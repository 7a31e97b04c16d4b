"""Where a home is."""

import os
from pathlib import Path

from domact_edge.errors import DomactError

DATABASE = "home.sqlite"
RECORDINGS = "recordings"
SYSTEM_FOLDER = Path("/var/lib/domact")


def default_folder() -> Path:
    """The service's, where one is installed; else the user's own."""
    if SYSTEM_FOLDER.exists():
        return SYSTEM_FOLDER
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "domact"


def no_permission(folder: Path | None) -> DomactError:
    return DomactError(
        f"no permission for the home in {folder}; join its group (sudo adduser $USER domact, then "
        "log in again), or give another --state-dir"
    )
