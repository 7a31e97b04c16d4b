"""Runs the loop: events from a source and requests come in, and messages go out."""

import logging
import time
from collections import deque

from domact_edge.audio.blocks import Block
from domact_edge.audio.format import WINDOW_S
from domact_edge.audio.sources import Dropped, Fault, Heard, Opened, Source, SourceEvent
from domact_edge.control.requests import AdoptClusters, Forget, Reply, Request
from domact_edge.core.errors import DomactError
from domact_edge.daemon.dispatcher import Asked, Command, Dispatcher, Outcome
from domact_edge.daemon.live_handlers import LiveHandlers
from domact_edge.daemon.room import Room
from domact_edge.daemon.sd_notify import Notifier
from domact_edge.mqtt.commands import COMMANDS

BUSY_PAUSE_S = 0.005
HELD_WINDOWS = 12
MUTE_LOST = "muted, since its saved mute switch is unreadable; run `domact-edge mute --off`"

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self, source: Source, room: Room, handlers: LiveHandlers, notifier: Notifier
    ) -> None:
        self._source, self._room, self._handlers, self._notifier = source, room, handlers, notifier
        self.dispatcher = Dispatcher(handlers.answer, source.wake)
        self._held: deque[Heard] = deque(maxlen=HELD_WINDOWS)
        self._online = self._stopping = False

    @property
    def busy(self) -> bool:
        return self.dispatcher.busy or self._handlers.discoverer.running

    def stop(self) -> None:
        """Ask the loop to end. It is safe in a signal handler."""
        self._stopping = True
        self._source.wake()

    def run(self) -> None:
        self._source.muted = bool(self._handlers.mute)
        try:
            for event in self._source:
                self.step(event)
                # A replay does not outrun slow jobs, so that it goes as a live day would.
                while self.busy and not self._source.live and not self._stopping:
                    time.sleep(BUSY_PAUSE_S)
                    self.step(None)
                if self._stopping:
                    break
        finally:
            self.close()

    def step(self, event: SourceEvent) -> None:
        """Take one event from the source, then do whatever else is due."""
        room, dispatcher = self._room, self.dispatcher
        self._notifier.feed(self._status())
        if not self._online:
            if event is None and not self._handlers.mute:
                return  # a device that never opens should leave no trace at the broker
            self._online = True
            room.go_online()
        changed = True
        match event:
            case Heard():
                room.health.dropped_s += WINDOW_S * (len(self._held) == HELD_WINDOWS)
                self._held.append(event)
            case Block():  # the commonest event, which seldom changes anything
                changed = dispatcher.exclusive or room.hear_block(event) or dispatcher.busy
            case Opened(microphones, firmware):
                room.opened(microphones, firmware)
            case Dropped(seconds):
                room.health.dropped_s = round(room.health.dropped_s + seconds, 2)
            case Fault(reason):
                self._held.clear()
                room.lose_hearing("fault", reason)
        while self._held and not dispatcher.exclusive:
            room.hear(self._held.popleft())
            changed = True
        outcomes = dispatcher.work() + self._do_what_is_due()
        if outcomes or changed:
            self._publish(outcomes)
        if not dispatcher.busy:  # it reads the home, and would wait for the worker
            room.publish_today_if_due()
        room.publisher.follow_the_broker()
        room.pending_ends.follow(room.publisher.delivered)

    def close(self) -> None:
        room = self._room
        self._notifier.stopping()
        self._handlers.discoverer.stop()
        outcomes = self.dispatcher.close()
        room.sessions.lesson = room.sessions.recording = None
        room.interrupt("shutdown")
        room.write_history()
        self._handlers.save_mute()
        if self._online:
            self._publish(outcomes)
            room.publish_today()
            room.publisher.publish("status", "offline")
        room.publisher.close()
        if self._online:
            room.pending_ends.follow(room.publisher.delivered, is_last_turn=True)

    def _do_what_is_due(self) -> list[Outcome]:
        sessions = self._room.sessions
        if self.dispatcher.exclusive:
            return []
        sessions.tick()
        outcomes = [Outcome("finished", reply) for reply in sessions.finished]
        sessions.finished.clear()
        try:
            self._handlers.discoverer.tick()
        except DomactError as error:
            log.warning("%s", error)
            outcomes.append(Outcome("discover", Reply(str(error), ok=False)))
        if not self.dispatcher.busy:
            self._handlers.save_what_is_due()
            if sessions.sounds_to_learn:
                self.dispatcher.start(self._handlers.learning_a_sound(), "finished")
            elif self._room.needs_fitting:
                self.dispatcher.start(self._handlers.fitting(), "fit")
        return outcomes

    def _publish(self, outcomes: list[Outcome]) -> None:
        """Publish the retained topics first, so that whoever gets a reply finds them up to date."""
        results = []
        for each in outcomes:
            source, reply = each.source, each.reply
            if isinstance(source, Command) and not reply.ok:  # its payload stays out of the log
                log.warning(
                    "refused a command on set/%s", source.name if source.name in COMMANDS else "?"
                )
            if reply.message and not (isinstance(source, Request) and source.reads_only):
                head = {"command": _name_of(source), "ok": reply.ok, "message": reply.message}
                results.append(head | reply.details)
                self._handlers.last_result = "" if isinstance(source, Forget) else reply.message
        self._follow_the_mute()
        self._room.publish_changes(self._handlers.teaching_message())
        if outcomes:
            self._room.publish_today_if_due()
        for result in results:
            self._room.publisher.publish("result", result)
        for each in outcomes:
            if each.respond:
                each.respond(each.reply)

    def _follow_the_mute(self) -> None:
        room, mute = self._room, self._handlers.mute
        self._source.muted = bool(mute)
        if mute and room.health.microphone != "muted":
            self._held.clear()
            room.lose_hearing("muted", MUTE_LOST if mute == "unreadable" else None)
        elif not mute and room.health.microphone == "muted":
            room.set_microphone("ok", None, 0)

    def _status(self) -> str:
        health = self._room.health
        hearing = {
            "ok": "listening" if health.channels else "opening the microphone",
            "muted": "muted",
        }
        parts = hearing.get(health.microphone), health.reason, self._room.publisher.problem
        return "; ".join(filter(None, (*parts, health.notice)))


def _name_of(source: Asked) -> str:
    """Return the `command` of a result."""
    if isinstance(source, Request):
        return "discover" if isinstance(source, AdoptClusters) else source.op
    return source if isinstance(source, str) else source.name[:32]
