"""Starts the daemon from the options of `run`. It does not import typer."""

from pathlib import Path

from domact_edge.audio.microphone import Microphone
from domact_edge.audio.profiles import load_profile
from domact_edge.audio.sources import Replay, Segments, Source
from domact_edge.cli.run_options import RunOptions
from domact_edge.config import list_entries
from domact_edge.core.clock import ReplayClock
from domact_edge.daemon.room import RoomSettings
from domact_edge.daemon.sd_notify import Notifier
from domact_edge.daemon.service import ServiceSettings, run_service
from domact_edge.mqtt.broker import parse_broker
from domact_edge.mqtt.identity import names_from
from domact_edge.pipeline.learner import Learner
from domact_edge.sounds.choices import parse_choices
from domact_edge.storage.home import Home


def listen(options: RunOptions, replay: tuple[Segments, ReplayClock] | None = None) -> None:
    """Listen to the device, or else to a replay, until it ends or the daemon is stopped."""
    profile, notifier = load_profile(options.array) if options.array else None, Notifier()
    source: Source = (
        Replay(replay[0], profile, replay[1])
        if replay
        else Microphone(
            options.device, profile, options.hop_s, notifier.present, _path(options.stream_ca)
        )
    )
    files = _path(options.mqtt_password_file), _path(options.mqtt_ca)
    broker = parse_broker(options.mqtt, options.mqtt_user, options.mqtt_password, *files)
    sounds = parse_choices(list_entries(options.sounds))
    room = RoomSettings(options.hop_s, options.hold_s, options.journal_days, sounds)
    names = names_from(options.node, options.room, options.home_assistant)
    home = Home(_path(options.home), writable=True)
    learner = Learner(home, _path(options.model), options.runtime, options.sound_model)
    settings = ServiceSettings(room, broker, names, options.as_json, options.quiet)
    run_service(source, learner, settings, notifier)


def _path(text: str | None) -> Path | None:
    return None if text is None else Path(text)
