"""Says where an installed domact lies."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from domact_edge.audio.profiles import USERS_PROFILES
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import systemd

ACCOUNT = "domact"
CODE = Path("/opt/domact")
COMMAND = Path("/usr/local/bin/domact-edge")
SETTINGS = USERS_PROFILES.parent
ACCOUNTS = Path("/etc/sysusers.d/domact.conf")
SNIPPETS = {"udev": Path("/etc/udev/rules.d"), "alsa": Path("/etc/alsa/conf.d")}
"""By their folder in `firmware_config/`. Boot snippets are only shown."""


@dataclass(frozen=True)
class Root:
    """This system, or a folder that stands for another."""

    folder: Path

    @property
    def staged(self) -> bool:
        return self.folder.resolve() != Path("/")

    def __truediv__(self, path: Path | str) -> Path:
        return self.folder.absolute() / str(path).lstrip("/")

    def require_permission(self, command: str) -> None:
        if not self.staged and os.geteuid():
            raise DomactError(f"that changes the system; run it as `sudo {command}`")

    def systemctl(self, *arguments: str) -> None:
        if not self.staged:
            systemd.systemctl(*arguments)

    def group_id(self) -> int | None:
        """Return the id of the service's group, as that system numbers it."""
        groups = self / "/etc/group"
        rows = (
            [line.split(":") for line in groups.read_text().splitlines()] if groups.exists() else []
        )
        return next((int(row[2]) for row in rows if row[0] == ACCOUNT), None)

    def write(self, path: Path, content: bytes, secret: bool = False) -> None:
        """Write a file whole or not at all. A secret is never open to others, even for a moment."""
        target = self / path
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f".{target.name}.new")
        unfinished.unlink(missing_ok=True)
        unfinished.touch(0o600)
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if secret and not os.geteuid() and (group := self.group_id()) is not None:
            os.chown(unfinished, 0, group)
        unfinished.chmod(0o640 if secret else 0o644)
        unfinished.replace(target)

    def link(self, path: Path, target: Path) -> None:
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).unlink(missing_ok=True)
        (self / path).symlink_to(target)

    def remove(self, *paths: Path) -> None:
        """Delete some files, and each one's folder of drop-ins if nothing else is in it."""
        for path in paths:
            (self / path).unlink(missing_ok=True)
            if path.parent.name.endswith(".service.d"):
                with suppress(OSError):
                    (self / path.parent).rmdir()
