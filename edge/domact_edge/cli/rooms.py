from pathlib import Path

from domact_edge.cli import console, settings

COLUMNS = {name: f"{{{name}}}" for name in ("room", "service", "state", "device", "home")}


def rooms(root_folder: settings.RootFolder = Path("/"), as_json: settings.Json = False) -> None:
    """List the rooms that are installed on this machine."""
    from domact_edge.audio.stream_address import shown
    from domact_edge.diagnostics import systemd
    from domact_edge.storage.rooms import enabled_rooms

    rows = []
    for room in enabled_rooms(root_folder):
        values, running = (
            room.settings(),
            root_folder == Path("/") and systemd.is_active(room.service),
        )
        row = {"room": values["room"], "service": room.service}
        row |= {"state": "running" if running else "stopped"}
        rows.append(
            row
            | {
                "device": shown(str(values.get("device", "default"))),
                "home": str(values["state_dir"]),
            }
        )
    console.list_rows(rows, as_json, COLUMNS)
    if not rows:
        console.note("no room is installed; `sudo domact-edge install` adds one")
