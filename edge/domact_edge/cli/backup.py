import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.control.client import Client
from domact_edge.control.requests import Reply, Sync
from domact_edge.control.socket import ask_daemon
from domact_edge.core.errors import DomactError
from domact_edge.core.names import counted

if TYPE_CHECKING:
    from domact_edge.storage.backup import Backup

PIPE = Path("-")

# Unlike the other commands', it may be a file that does not exist yet.
Config = Annotated[
    Path | None,
    typer.Option(
        envvar="DOMACT_CONFIG", show_envvar=False, help="Settings file. [default: the room's]"
    ),
]


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write; - is stdout.")],
    recordings: Annotated[bool, typer.Option(help="Include the clips from `record`.")] = True,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that is not this home's backup.")
    ] = False,
    state_dir: settings.StateDir = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: Config = None,
    root_folder: settings.RootFolder = Path("/"),
) -> None:
    """Save a whole home and its settings in one file, even while it runs."""
    from domact_edge.install.home_settings import CONFIG, locate
    from domact_edge.install.layout import Root
    from domact_edge.storage.backup import Backup, clips_in, label_of
    from domact_edge.storage.sound_model import find_sound_model

    if config and not config.exists():
        raise DomactError(f"there is no config {config}; check --config")
    source = locate(Root(root_folder), state_dir, config, room)
    if config and config.is_file():  # even if it names another home, this one may run with it
        source = replace(source, config=config.absolute())
    folder = Client(source.home).require_home().folder
    ask_daemon(folder, Sync())  # it holds up to five minutes of history in memory
    label = label_of(folder, source.values().get("room"))
    clips, sound_model = clips_in(folder) if recordings else (), find_sound_model(None, folder)
    taken = Backup(folder, label, source.read(), sound_model, clips)
    size = _to_stdout(taken) if file == PIPE else _to_file(taken, file, force)
    config = source.config if CONFIG in taken.settings else None
    parts = [f"the home in {folder}", f"the settings in {config}" if config else "no settings file"]
    parts += [f"{counted(len(clips), 'clip')} of audio"] if clips else []
    message = f"backed up {', '.join(parts[:-1])} and {parts[-1]} ({size / 1e6:.0f} MB)"
    if file == PIPE:
        console.note(message)
        return
    details = {"file": str(file), "bytes": size, "home": str(folder), "clips": len(clips)}
    details["config"] = config and str(config)
    console.say(Reply(f"{message} as {file}", details), as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote; - is stdin.")],
    with_settings: Annotated[
        bool,
        typer.Option(
            "--settings/--no-settings", help="Take the backup's settings and its device too."
        ),
    ] = True,
    state_dir: settings.StateDir = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: Config = None,
    root_folder: settings.RootFolder = Path("/"),
) -> None:
    """Check a backup, and put it in the place of a home. That home is kept as a backup."""
    from domact_edge.install.layout import Root
    from domact_edge.install.restore import find_target
    from domact_edge.install.restore import restore as restore_room
    from domact_edge.storage.archive import Reader

    if file == PIPE and sys.stdin.isatty():
        raise DomactError("- reads a backup from a pipe; give one, or the backup's file")
    with nullcontext(sys.stdin.buffer) if file == PIPE else file.open("rb") as opened:
        reader = Reader(opened, "stdin" if file == PIPE else str(file))
        target = find_target(reader, Root(root_folder), state_dir, config, room)
        with _explained(f"restore the home in {target.home}"):
            done = restore_room(reader, target, with_settings)
    taken = datetime.fromtimestamp(reader.label.epoch_s)
    lines = [
        f"restored the backup of {taken:%Y-%m-%d %H:%M} in {target.home}, with "
        f"{counted(done.lessons, 'lesson')} and {counted(done.clusters, 'cluster')}"
    ]
    if done.config:
        how = "" if target.is_installed else "; give that as --config"
        lines.append(f"its settings are in {done.config}{how}")
    elif (identity := done.identity) and not target.room and (identity.node or identity.room):
        names = {"node": identity.node, "room": identity.room}
        wanted = " and ".join(f"the {key} {name}" for key, name in names.items() if name)
        lines.append(f"to carry on as the same device, run it with {wanted}")
    if done.muted:
        lines.append("it is muted; `domact-edge mute --off` opens the microphone")
    if done.kept:
        lines.append(f"what it replaced is kept as {done.kept}, until the next `forget` or undo")
    details = {"home": str(target.home), "lessons": done.lessons, "clusters": done.clusters}
    details |= {"config": done.config and str(done.config), "kept": done.kept and str(done.kept)}
    console.say(Reply("\n".join(lines), details), as_json)


@contextmanager
def _explained(purpose: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cure = "check the path, its disk and its permissions"
        raise DomactError(f"cannot {purpose}: {error.strerror}; {cure}") from error


def _to_file(taken: "Backup", file: Path, force: bool) -> int:
    from domact_edge.storage.backup import is_backup_of, private_file

    path = file.resolve()
    if file.exists() and not file.is_file():
        raise DomactError(f"{file} is not a file; give a name such as domact-backup.tar")
    if not path.parent.is_dir():
        raise DomactError(f"there is no folder {path.parent}; make it, or give another")
    if path.exists() and path.stat().st_size and not is_backup_of(path, taken.folder, taken.label):
        in_the_home = taken.folder.resolve() in path.parents
        if in_the_home or not force:
            raise DomactError(
                f"{file} exists, and is not a backup of this home; give another name"
                + ("" if in_the_home else ", or --force to replace it")
            )
    taken.require_room(path.parent, f"write {file}")
    with _explained(f"write {file}"), private_file(path) as opened:
        taken.write(opened)
        if not os.geteuid() and (user := os.environ.get("SUDO_UID", "")).isdigit():
            with suppress(OSError):  # a FAT disk has no owners
                os.fchown(opened.fileno(), int(user), -1)
    if path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
        console.note(f"{file} is on a disk that cannot keep it private, and may hold passwords")
    if taken.folder.resolve() in path.parents:
        console.note(f"{file} lies in the home, but `forget` will not erase it; move it elsewhere")
    return path.stat().st_size


def _to_stdout(taken: "Backup") -> int:
    """Pass a backup through a nameless file in the home, since parts of it may be rewritten."""
    if sys.stdout.isatty():
        raise DomactError("- writes a backup to a pipe; give one, or a file's name")
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        with suppress(OSError):
            os.fchmod(sys.stdout.fileno(), 0o600)
    taken.require_room(taken.folder, purpose := "pass the backup through the home's disk")
    with _explained(purpose), TemporaryFile(dir=taken.folder) as file:
        taken.write(file)
        size = file.tell()
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.buffer.flush()
    return size
