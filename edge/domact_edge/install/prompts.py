"""Settles the broker, the microphone and the sound model for `install`, by flags or by asking."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from domact_edge.audio import devices
from domact_edge.audio.microphone import input_devices
from domact_edge.audio.profiles import SHARED, profile_for_card
from domact_edge.audio.stream_address import is_stream, shown
from domact_edge.config import LOCAL_BROKER, is_off
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import probes, systemd
from domact_edge.diagnostics.doctor import Caution, judge_hearing
from domact_edge.install.download import fetch_sound_model
from domact_edge.install.layout import Root
from domact_edge.install.service_config import ServiceConfig
from domact_edge.install.sharing import shared_devices
from domact_edge.mqtt.broker import OFF, without_login
from domact_edge.mqtt.identity import with_saved_id
from domact_edge.mqtt.offline import try_broker
from domact_edge.storage.layout import SOUND_MODEL, SYSTEM_FOLDER
from domact_edge.storage.rooms import InstalledRoom

USUAL_BROKER = "mqtt://homeassistant.local"
UNCHECKED = "Nothing was installed; --no-checks goes on regardless"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Login:
    """None leaves a part as the config has it."""

    url: str | None
    user: str | None
    password: str | None
    ca: Path | None


def settle_broker(config: ServiceConfig, login: Login, asking: bool, checking: bool) -> None:
    if not config.is_new and not any(vars(login).values()) and login.user is None:
        return
    if asking and login.url is None and "mqtt" not in config.values:
        login = _ask_for_login(login)
    while True:
        try:
            url = login.url or str(config.values.get("mqtt", LOCAL_BROKER))
            config.set_broker(url, login.user, login.password, login.ca)
            if (broker := config.broker()) and checking:
                with _explained(asking):
                    try_broker(broker, with_saved_id(config.names(), config.home))
                log.info("the broker at %s accepts the login", broker)
            return
        except DomactError as error:
            if not asking:
                raise
            log.error("%s", error)
            login = _ask_for_login(replace(login, password=None))


def _ask_for_login(last: Login) -> Login:
    url = typer.prompt("MQTT broker, or off", without_login(last.url or USUAL_BROKER)[0])
    if is_off(url):
        return Login(OFF, "", None, None)
    user = typer.prompt(
        "Its user name, if it needs one", last.user or "", show_default=bool(last.user)
    )
    password = user and (last.password or typer.prompt("Its password", hide_input=True))
    return Login(url, user, password, last.ca)


def is_another(only: InstalledRoom, device: str | None, asking: bool) -> bool:
    """Return whether a new name is another room's, and not a new name for the only one."""
    values = only.settings()
    if device is not None:
        return _card_id(device) != _card_id(str(values.get("device", "")))
    return asking and typer.confirm(f"Add it as another room, and keep {values['room']}?", True)


def settle_microphone(
    config: ServiceConfig, device: str | None, share: bool, asking: bool, checking: bool
) -> str:
    """Save the microphone by its card's id, since numbers change, and return that id."""
    if device is None and not config.is_new:
        if not share:
            return _card_id(str(config.values.get("device", "")))
        device = str(config.values.get("device", "default"))
    if device is None and config.room.key and not asking:
        raise DomactError("a new room needs a microphone or a stream of its own; give --device")
    while True:
        device = _by_id(device or _choose_microphone(asking))
        try:
            shown(device)  # a stream's address is checked even if it is not tried
            if checking or share:
                with _explained(asking), _service_paused(config):
                    hearing = probes.try_microphone(
                        device, config.array(), config.path("stream_ca")
                    )
                    _report(hearing)
                if not is_stream(device):
                    device = _shared(config, hearing) if share else hearing.device
            config.values["device"] = device
            return _card_id(device)
        except DomactError as error:
            if not asking:
                raise
            log.error("%s", error)
            device = None


def _shared(config: ServiceConfig, hearing: probes.Hearing) -> str:
    if hearing.device.startswith(SHARED):
        return hearing.device
    if (card := devices.parse_hardware(hearing.device)) is None:
        raise DomactError(f"only a card can be shared, and {hearing.device} is none; give hw:N")
    device, voice, path, config.files[path] = shared_devices(
        card, hearing.channels, hearing.rate_hz
    )
    log.info("give the voice assistant the device %s, and add its user to the group audio", voice)
    return device


def settle_sound_model(
    config: ServiceConfig, root: Root, given: str | None, mirror: str | None, asking: bool
) -> None:
    """Take the sound model that is given, or offer a download, whose failure stops nothing."""
    folder = root / SYSTEM_FOLDER
    if given is not None:
        config.set_sound_model(given)
    elif "sound_model" not in config.values and not (folder / SOUND_MODEL).exists():
        question = "Download Google's YAMNet (4 MB)? It makes domact more often right"
        if (
            typer.confirm(question, default=True)
            if asking
            else config.is_new and not config.room.key
        ):
            try:
                log.info("saved the sound model as %s", fetch_sound_model(folder, mirror))
            except DomactError as error:
                log.warning("%s. Going on without it; `domact-edge model fetch` tries again", error)


def _report(hearing: probes.Hearing) -> None:
    """Log what was heard. One bad channel is no reason to stop."""
    try:
        log.info("%s", judge_hearing(hearing))
    except DomactError as error:
        if not (hearing.working or isinstance(error, Caution)):
            raise
        log.warning("%s", error)


def _choose_microphone(asking: bool) -> str:
    """Offer known arrays first, then other cards, then ALSA's own names."""
    names = sorted(
        input_devices(),
        key=lambda n: (not profile_for_card(_card_id(n)), not devices.hardware_of(n)),
    )
    if not asking:
        return names[0] if names else "default"
    for number, name in enumerate(names, 1):
        typer.echo(f"  {number}. {name}")
    answer: str = typer.prompt(
        "Microphone, by its number or name, or a camera's rtsp:// address", "1" if names else None
    )
    return (
        names[int(answer) - 1] if answer.isdecimal() and 0 < int(answer) <= len(names) else answer
    )


def _by_id(device: str) -> str:
    if is_stream(device):
        return device
    hardware = devices.hardware_of(device) or devices.parse_hardware(device)
    for number, id_ in devices.card_ids().items():
        if hardware and number == devices.card_number(hardware.card):
            return str(replace(hardware, card=id_))
    return device


def _card_id(device: str) -> str:
    hardware = devices.parse_hardware(_by_id(device))
    return hardware.card if hardware else device.removeprefix(SHARED)


@contextmanager
def _explained(asking: bool) -> Iterator[None]:
    try:
        yield
    except DomactError as error:
        raise DomactError(str(error) if asking else f"{error}. {UNCHECKED}") from error


@contextmanager
def _service_paused(config: ServiceConfig) -> Iterator[None]:
    """Stop the room's service meanwhile, since it may hold the very microphone."""
    if running := not config.root.staged and systemd.is_active(config.room.service):
        systemd.systemctl("stop", config.room.service)
    try:
        yield
    finally:
        if running:
            systemd.systemctl("start", config.room.service)
