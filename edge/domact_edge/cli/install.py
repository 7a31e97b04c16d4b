import sys
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.core.errors import DomactError

RootFolder = Annotated[
    Path, typer.Option("--root", help="Work on the system in this folder, and start nothing.")
]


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
    device: Annotated[str | None, typer.Option(help="ALSA device: hw:1, or a name.")] = None,
    array: settings.Array = None,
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
    root_folder: RootFolder = Path("/"),
) -> None:
    """Install domact as a service, and start it. Run again, it upgrades and keeps the settings."""
    from domact_edge.audio.profiles import profile_for_card
    from domact_edge.diagnostics import hardware, systemd
    from domact_edge.install import prompts
    from domact_edge.install.code import own_source
    from domact_edge.install.layout import Root
    from domact_edge.install.service import install
    from domact_edge.install.service_config import ServiceConfig
    from domact_edge.mqtt.broker import read_password
    from domact_edge.mqtt.messages import topic_level

    root = Root(root_folder)
    root.require_permission(f"{sys.argv[0]} install")
    if not root.staged and not systemd.is_booted():
        raise DomactError("systemd does not run here; stage with --root, or use `domact-edge run`")
    config = ServiceConfig(root)
    profile = hardware.find_board(board, hardware.board_name(root / ""))
    source = (source or own_source()) if code else None
    if config.is_new and profile:
        config.values |= profile.settings
    if node is not None:
        config.values["node"] = topic_level(node, "--node")
    if array:
        config.set_array(array)
    password = read_password(mqtt_password_file) if mqtt_password_file else mqtt_password
    asking = config.is_new and not yes and sys.stdin.isatty()
    prompts.settle_broker(config, prompts.Login(mqtt, mqtt_user, password, mqtt_ca), asking, checks)
    if room is None and asking:
        room = typer.prompt("Room, as Home Assistant will name it", "", show_default=False)
    if room:
        config.values["room"] = room
    card_id = prompts.settle_microphone(config, device, asking, checks, root.staged)
    prompts.settle_sound_model(config, root, sound_model, mirror, not yes and sys.stdin.isatty())
    needs = [each for each in (config.array() or profile_for_card(card_id), profile) if each]
    install(root, config, source, [snippet for each in needs for snippet in each.snippets])
    if profile and profile.advice:
        console.note(profile.advice)
    print(
        f"staged domact in {root_folder}"
        if root.staged
        else "domact is running. Run `newgrp domact` or log in again, then `domact-edge doctor`."
    )


def uninstall(
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase the home and the settings.")
    ] = False,
    broker: Annotated[bool, typer.Option(help="Clear what the broker retains of it.")] = True,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask about --purge.")] = False,
    root_folder: RootFolder = Path("/"),
) -> None:
    """Remove the service, and its device from Home Assistant. The home and settings stay."""
    from domact_edge.install.layout import Root
    from domact_edge.install.service import uninstall
    from domact_edge.install.service_config import ServiceConfig

    root = Root(root_folder)
    root.require_permission(f"{sys.argv[0]} uninstall")
    config = ServiceConfig(root)
    if purge and not yes and sys.stdin.isatty():
        typer.confirm(f"Erase all that the home in {config.home} has learned?", abort=True)
    uninstall(root, config, purge, broker)
    print("removed domact" + (", its home and settings" if purge else f"; {config.home} stays"))
