"""Puts the daemon together, and runs it until it is told to stop."""

import hashlib
import logging
import signal
import sys
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from domact_edge.audio.sources import Source
from domact_edge.control.socket import serve
from domact_edge.daemon.dispatcher import Command
from domact_edge.daemon.live_handlers import LiveHandlers
from domact_edge.daemon.loop import Daemon
from domact_edge.daemon.room import Room, RoomSettings
from domact_edge.daemon.sd_notify import Notifier
from domact_edge.daemon.worker import in_background
from domact_edge.mqtt.broker import Broker
from domact_edge.mqtt.identity import fingerprint, retained_topics, settle
from domact_edge.mqtt.outlet import MqttOutlet
from domact_edge.mqtt.publisher import Publisher
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from domact_edge.storage.layout import StorageError
from domact_edge.storage.state import Identity
from domact_edge.views.console import print_event, print_json

HOMELESS_NODE = "replay"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServiceSettings:
    room: RoomSettings
    broker: Broker | None
    names: Identity
    """The node, the room and the discovery prefix. Its id is not used."""
    as_json: bool = False
    quiet: bool = False


def assemble(
    source: Source, learner: Learner, settings: ServiceSettings, notifier: Notifier
) -> tuple[Daemon, LiveHandlers]:
    """Load the models and make the daemon, which has not yet published anything."""
    home, broker = learner.home, settings.broker
    # TensorRT can take longer over its engines than systemd waits for a start.
    loading = in_background(learner.listener, lambda: None)
    while not wait([loading], notifier.every_s).done:
        notifier.starting()
    listener = loading.result()
    identity, stale = _identity(home, settings)
    if source.live and notifier.present:
        log.info("running %s on %s", learner.bundle.id, learner.analyser.ran_on)
    outlet = MqttOutlet(broker, identity, stale) if broker else None
    # Under systemd, events on stdout would go to a journal that `forget` cannot reach.
    console = (
        print_json
        if settings.as_json
        else None
        if settings.quiet or notifier.present
        else print_event
    )
    room = Room(
        learner,
        listener,
        source.clock,
        settings.room,
        Publisher(identity, home.state, console, outlet),
    )
    if problem := learner.selection.problem:
        log.warning("%s", problem)
    with room.history.despite_the_disk():
        home.bundles.adopt(learner.bundle)
    handlers = LiveHandlers(learner, room)
    daemon = Daemon(source, room, handlers, notifier)
    if outlet:
        outlet.on_command = lambda *message: daemon.dispatcher.submit(Command(*message))
        if not source.live:
            outlet.connect_now()
    return daemon, handlers


def run_service(
    source: Source, learner: Learner, settings: ServiceSettings, notifier: Notifier
) -> None:
    daemon, handlers = assemble(source, learner, settings, notifier)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: daemon.stop())
    with ExitStack() as stack:
        if folder := learner.home.folder:
            try:
                stack.enter_context(serve(folder, daemon.dispatcher.submit))
            except OSError as error:
                log.warning("commands from the shell will not reach this daemon: %s", error)
        if source.live and not settings.as_json and sys.stdout.isatty():
            from domact_edge.views.live import live_view

            stack.enter_context(live_view(handlers.snapshot))
        daemon.run()


def _identity(home: Home, settings: ServiceSettings) -> tuple[Identity, tuple[str, ...]]:
    """Return who this run is at the broker and the topics to clear there, and save both."""
    wanted = replace(settings.names, broker=settings.broker.url if settings.broker else None)
    saved = home.state.identity
    if home.folder is None:  # the id follows the name, so that trials do not pile up as devices
        wanted = replace(wanted, node=wanted.node or HOMELESS_NODE)
        return replace(wanted, id=hashlib.sha256(wanted.prefix.encode()).hexdigest()[:8]), ()
    if saved and not settings.broker:  # what was last published still stands
        return replace(wanted, id=saved.id), ()
    identity, left = settle(saved, replace(wanted, box=fingerprint(home.folder)))
    owed = home.state.stale_topics if saved and saved.box == identity.box else ()
    stale = tuple(sorted({*owed, *left} - set(retained_topics(identity))))
    with suppress(StorageError), home.db.transaction():  # the journal reports a bad disk
        home.state.identity, home.state.stale_topics = identity, stale
    return identity, stale
