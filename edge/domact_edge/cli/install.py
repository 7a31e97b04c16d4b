import sys
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.core.errors import DomactError


def install(
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="mqtt://HOST:PORT, mqtts://HOST:PORT or off.")
    ] = None,
    mqtt_user: settings.MqttUser = None,
    mqtt_password: settings.MqttPassword = None,
    mqtt_password_file: settings.MqttPasswordFile = None,
    mqtt_ca: settings.MqttCa = None,
    room: settings.Room = None,
    node: settings.Node = None,
    device: Annotated[str | None, settings.setting("device", settings.DEVICE_HELP)] = None,
    stream_ca: settings.StreamCa = None,
    array: settings.Array = None,
    share: Annotated[
        bool, typer.Option("--share", help="Let a voice assistant read the same card.")
    ] = False,
    board: Annotated[
        str | None, typer.Option(help="A board's profile. [default: by its own name]")
    ] = None,
    sound_model: settings.SoundModel = None,
    mirror: settings.Mirror = None,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing.")] = False,
    checks: Annotated[
        bool, typer.Option(help="First try a broker or microphone that is new.")
    ] = True,
    code: Annotated[bool, typer.Option(help="Install or upgrade the code.")] = True,
    source: Annotated[
        str | None, typer.Option(help="A clone or wheel. [default: where this one came from]")
    ] = None,
    root_folder: settings.RootFolder = Path("/"),
) -> None:
    """Install domact as a service, and start it. Run again, it upgrades and keeps the settings.

    With a new --room and its --device, it adds a room and leaves the others alone.
    """
    from domact_edge.audio.profiles import profile_for_card
    from domact_edge.diagnostics import hardware, systemd
    from domact_edge.install import prompts, service
    from domact_edge.install.code import own_source
    from domact_edge.install.layout import Root
    from domact_edge.install.rooms import room_meant
    from domact_edge.install.service_config import ServiceConfig
    from domact_edge.mqtt.broker import read_password
    from domact_edge.mqtt.messages import topic_level
    from domact_edge.storage.rooms import enabled_rooms, which_room

    root, at_a_terminal = Root(root_folder), not yes and sys.stdin.isatty()
    root.require_permission(f"{sys.argv[0]} install")
    if not root.staged and not systemd.is_booted():
        raise DomactError("systemd does not run here; stage with --root, or use `domact-edge run`")
    profile = hardware.find_board(board, hardware.board_name(root / ""))
    password = read_password(mqtt_password_file) if mqtt_password_file else mqtt_password
    login, running = prompts.Login(mqtt, mqtt_user, password, mqtt_ca), enabled_rooms(root / "")
    meant = room_meant(root, room, lambda only: prompts.is_another(only, device, at_a_terminal))
    if meant is None and (
        any(vars(login).values()) or node or device or array or share or stream_ca
    ):
        raise which_room(running)
    configs, snippets = [ServiceConfig(root, each) for each in ([meant] if meant else running)], []
    for config in configs:
        asking = config.is_new and at_a_terminal
        if config.is_new and profile:
            config.values = profile.settings | config.values
        if node is not None:
            config.values["node"] = topic_level(node, "--node")
        config.set_microphone_files(array, stream_ca)
        prompts.settle_broker(config, login, asking, checks)
        if room is None and asking:
            room = typer.prompt("Room, as Home Assistant will name it", "", show_default=False)
        config.set_name(room)
        card_id = prompts.settle_microphone(config, device, share, asking, checks)
        offer = at_a_terminal and config is configs[0]
        prompts.settle_sound_model(config, root, sound_model, mirror, offer)
        needs = (config.array() or profile_for_card(card_id), profile)
        snippets += [snippet for each in needs if each for snippet in each.snippets]
    # The code is every room's, so it changes only when all of them are restarted.
    alone = not set(running) - {config.room for config in configs}
    if source and not alone:
        raise DomactError("all rooms share the code; to upgrade it, leave out --room")
    service.install(root, configs, (source or own_source()) if code and alone else None, snippets)
    if profile and profile.advice:
        console.note(profile.advice)
    print(
        f"staged domact in {root_folder}"
        if root.staged
        else "domact is running. Run `newgrp domact` or log in again, then `domact-edge doctor`."
    )


def uninstall(
    room: Annotated[str | None, typer.Option(help="The room to remove.")] = None,
    every_room: Annotated[bool, typer.Option("--all", help="Remove every room.")] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase the home and the settings.")
    ] = False,
    broker: Annotated[bool, typer.Option(help="Clear what the broker retains of it.")] = True,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask about --purge.")] = False,
    root_folder: settings.RootFolder = Path("/"),
) -> None:
    """Remove a room's service, and its device from Home Assistant. Its home and settings stay.

    The code goes with the last room.
    """
    from domact_edge.install import service
    from domact_edge.install.layout import Root
    from domact_edge.install.service_config import ServiceConfig
    from domact_edge.storage.rooms import find_room, known_rooms, which_room

    root = Root(root_folder)
    root.require_permission(f"{sys.argv[0]} uninstall")
    rooms = [each for each in known_rooms(root / "") if purge or each.is_enabled]
    if not rooms:
        raise DomactError(f"domact is not installed in {root.folder}; there is nothing to remove")
    if room is not None:
        if (found := find_room(room, rooms)) is None:
            raise which_room(rooms, f"there is no room {room}")
        rooms = [found]
    elif len(rooms) > 1 and not every_room:
        raise which_room(rooms, "there are several rooms, and --all removes them all")
    configs = [ServiceConfig(root, each) for each in rooms]
    homes = ", ".join(str(config.home) for config in configs)
    if purge and not yes and sys.stdin.isatty():
        typer.confirm(f"Erase all that was learned in {homes}?", abort=True)
    what = "domact" if service.uninstall(root, configs, purge, broker) else room
    print(f"removed {what}" + (", its home and settings" if purge else f"; {homes} stays"))
