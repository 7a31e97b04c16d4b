"""Puts the daemon together, and runs it until it is told to stop."""

import hashlib
import logging
import signal
import sys
from contextlib import ExitStack
from dataclasses import dataclass

from domact_edge.audio.sources import Source
from domact_edge.control.channel import serve
from domact_edge.control.live_desk import LiveDesk
from domact_edge.control.switchboard import Switchboard
from domact_edge.daemon import Daemon
from domact_edge.events.broker import Broker
from domact_edge.events.console import EventLines, JsonLines
from domact_edge.events.home_assistant import Device
from domact_edge.events.messages import Outlet, node_prefix, topic_level
from domact_edge.events.mqtt import MqttOutlet
from domact_edge.events.publisher import Publisher
from domact_edge.events.tracker import Tracker
from domact_edge.home.home import Home
from domact_edge.supervisor import Supervisor

HOMELESS_NODE = "replay"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServiceSettings:
    hop_s: float
    hold_s: float
    journal_days: float
    broker: Broker | None
    node: str | None
    room: str | None
    discovery_prefix: str | None
    as_json: bool


def run_service(
    source: Source, home: Home, settings: ServiceSettings, supervisor: Supervisor
) -> None:
    folder = home.store.folder
    own_name = home.node_id if folder or source.live else HOMELESS_NODE
    prefix = node_prefix(own_name if settings.node is None else settings.node)
    device = None
    if (discovery := settings.discovery_prefix) is not None:
        # Without a home, the id follows the name, so that trials do not pile up as devices.
        id_ = home.node_id if folder else hashlib.sha256(prefix.encode()).hexdigest()[:8]
        device = Device(id_, settings.room, prefix, topic_level(discovery, "--home-assistant"))
    outlets: list[Outlet] = [JsonLines() if settings.as_json else EventLines()]
    # Discovery is for a broker; it would only clutter the JSON lines of a run without one.
    publisher = Publisher(prefix, outlets, device if settings.broker else None, home.store)
    switchboard = Switchboard(
        LiveDesk(home, source.clock, settings.journal_days, settings.hop_s),
        publisher.snapshot,
        source.wake,
    )
    if settings.broker:
        mqtt = MqttOutlet(settings.broker, prefix, discovery and f"{discovery}/status")
        mqtt.on_command = switchboard.take_command
        outlets.append(mqtt)
        if not source.live:
            mqtt.connect_now()
    tracker = Tracker(source.clock, settings.hop_s, settings.hold_s)
    daemon = Daemon(source, switchboard, tracker, publisher, supervisor)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: daemon.stop())
    with ExitStack() as stack:
        if folder:
            try:
                stack.enter_context(serve(folder, switchboard.take_request))
            except OSError as error:
                log.warning("commands from the shell will not reach this daemon: %s", error)
        if source.live and not settings.as_json and sys.stdout.isatty():
            from domact_edge.views.live import live_view

            stack.enter_context(live_view(publisher.snapshot))
        daemon.run()
