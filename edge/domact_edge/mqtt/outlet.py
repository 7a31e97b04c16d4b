"""Gets messages to the broker through outages, and keeps what it retains of this box true."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage, MQTTMessageInfo

from domact_edge.core.errors import DomactError
from domact_edge.mqtt.broker import Broker
from domact_edge.mqtt.connection import ANSWER_LIMIT_S, Connection, acknowledged, connect
from domact_edge.mqtt.messages import Message
from domact_edge.storage.state import Identity

RETRY_S = (1, 2, 4, 8, 15)
STEADY_S = 2  # a connection that lasts this long starts the retries afresh
RECHECK_S = 10  # for refusals, and for their end
WAITING_EVENTS = 10_000  # while the broker is away; beyond it the oldest go
CLOSING_LIMIT_S = 1.5

Queued = tuple[float, Message]
"""An event, and since when it has waited on the monotonic clock."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Claim:
    """What a box says as it connects. Of two with one id, the more senior keeps it."""

    id: str
    box: str
    seniority: tuple[int, float]


class MqttOutlet:
    """Keeps each event until the broker has acknowledged it. While the broker is away, retained
    topics keep their latest value, and the rest is dropped.
    """

    def __init__(self, broker: Broker, identity: Identity, stale: tuple[str, ...] = ()) -> None:
        """Take `stale`, the retained topics from earlier settings that are to be cleared."""
        self.broker = broker
        self._identity = identity
        self._prefix = identity.prefix
        self.stale = stale
        self._old_topics = stale  # an access list that no longer allows these is no fault
        self._claim = Claim(identity.id, identity.box, identity.seniority)
        self.on_command: Callable[[str, bytes], None] = lambda _command, _payload: None
        self.problem: str | None = f"connecting to the broker at {broker}"
        self.displaced = False
        """Whether a more senior box has this one's id. Nothing more is sent then."""
        self._rival: str | None = None
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._retained: dict[str, Message] = {}
        self._waiting: deque[Queued] = deque(maxlen=WAITING_EVENTS)
        self._in_flight: deque[tuple[Queued, MQTTMessageInfo]] = deque(maxlen=WAITING_EVENTS)
        self._keeper: threading.Thread | None = None
        self._closed = threading.Event()
        self._closing_limit_s = CLOSING_LIMIT_S

    def connect_now(self) -> None:
        """Connect or fail at once, for a replay, which would be over before a late broker came."""
        self._closing_limit_s = ANSWER_LIMIT_S
        connection = self._connect()
        if problem := self._verify(connection):
            connection.end()
            raise DomactError(problem)
        self._report(self._rival)
        self.stale = ()
        self._start(connection)

    @property
    def delivered(self) -> bool:
        """Whether every event so far has arrived."""
        with self._lock:
            while self._in_flight and acknowledged(self._in_flight[0][1]):
                self._in_flight.popleft()
            return not (self._waiting or self._in_flight)

    def publish(self, message: Message) -> None:
        """Send or keep a message. It never blocks on the network."""
        with self._lock:
            if message.retained:
                self._retained[message.topic] = message
            if message.kind == "event":
                self._waiting.append((time.monotonic(), message))
                self._send_events()
            elif self._connection and not self.displaced:
                self._connection.send(message)
        if self._keeper is None:
            self._start(None)

    def drop_events(self, unwanted: Callable[[dict[str, Any]], bool]) -> None:
        """Drop some of the events that wait for the broker, or would be sent to it again."""

        def wanted(queued: Queued) -> bool:
            return isinstance(event := queued[1].payload, dict) and not unwanted(event)

        with self._lock:
            self._waiting = deque(filter(wanted, self._waiting), WAITING_EVENTS)
            self._in_flight = deque((e for e in self._in_flight if wanted(e[0])), WAITING_EVENTS)

    def close(self) -> None:
        """Send what is left, but do not wait long."""
        with self._lock:
            self._closed.set()
            connection, self._connection = self._connection, None
        if connection:
            connection.finish(self._closing_limit_s)

    def _start(self, connection: Connection | None) -> None:
        self._keeper = threading.Thread(target=self._keep_connected, args=[connection], daemon=True)
        self._keeper.start()

    def _keep_connected(self, connection: Connection | None) -> None:
        failures = 0
        while not self._closed.is_set():
            try:
                connection, since_s = connection or self._connect(), time.monotonic()
                self._watch(connection)
                self._drop(connection)
                failures *= time.monotonic() - since_s < STEADY_S
            except DomactError as error:
                self._report(str(error))
            self._closed.wait(RETRY_S[min(failures, len(RETRY_S) - 1)])
            connection, failures = None, failures + 1

    def _connect(self) -> Connection:
        # With the id of an earlier connection, the broker ends that one now, will and all.
        identity = self._identity
        client_id = f"domact-{identity.box}-{identity.id}" if identity.box else ""
        connection = connect(self.broker, client_id, self._prefix + "status")
        connection.on_message, self._rival = self._on_message, None
        topics = [f"{self._prefix}set/+", f"{self._prefix}status", "domact/+/claim"]
        topics += [f"{identity.discovery_prefix}/status"] if identity.discovery_prefix else []
        with self._lock:
            if self._closed.is_set():
                connection.end()
                return connection
            self._connection = connection
            for topic in topics:
                connection.subscribe(topic)
            for topic in self.stale:
                connection.send(Message(topic, "", retained=True))
            self._resend_retained()
            self._send_events()
        return connection

    def _watch(self, connection: Connection) -> None:
        """Check, until the connection is lost, that the broker takes what it is sent."""
        while True:
            if self.problem or connection.refusal(self._old_topics):
                problem = self._verify(connection)
                if not connection.lost.is_set():
                    self._report(problem or self._rival)
                    self.stale = self.stale if problem else ()
            if connection.lost.wait(RECHECK_S):
                return
            if self.problem:
                self._resend_retained()

    def _verify(self, connection: Connection) -> str | None:
        return connection.verify(
            Message(self._prefix + "claim", asdict(self._claim)), self._old_topics
        )

    def _drop(self, connection: Connection) -> None:
        self._report(str(connection.failure))
        connection.end()
        with self._lock:
            unsure = [queued for queued, sent in self._in_flight if not acknowledged(sent)]
            self._waiting = deque([*unsure, *self._waiting], WAITING_EVENTS)
            self._in_flight.clear()
            self._connection = None

    def _send_events(self) -> None:
        while self._connection and not self.delivered and self._waiting:
            queued_s, event = queued = self._waiting.popleft()
            assert isinstance(event.payload, dict)
            age_s = round(event.payload["age_s"] + time.monotonic() - queued_s, 1)
            sent = self._connection.send(Message(event.topic, {**event.payload, "age_s": age_s}))
            self._in_flight.append((queued, sent))

    def _resend_retained(self) -> None:
        with self._lock:
            for message in self._retained.values():
                if self._connection and not self.displaced:
                    self._connection.send(message)

    def _on_message(self, message: MQTTMessage) -> None:
        topic, payload = message.topic, bytes(message.payload)
        if topic.startswith(f"{self._prefix}set/"):
            self.on_command(topic.rpartition("/")[2], payload)
        elif topic.endswith("/claim"):
            with suppress(msgspec.DecodeError):
                self._on_claim(topic, msgspec.json.decode(payload, type=Claim))
        elif topic == f"{self._prefix}status":
            # The will of a connection that died with a power cut can land after the new `online`.
            ours = self._retained.get(topic)
            if payload != b"online" and ours and ours.payload == "online":
                self._rival = None
                self._resend_retained()
        elif payload == b"online":  # Home Assistant has started, and needs all again
            self._resend_retained()

    def _on_claim(self, topic: str, theirs: Claim) -> None:
        ours, same_node = self._claim, topic == f"{self._prefix}claim"
        if theirs.box == ours.box or not (theirs.id == ours.id or (same_node and not self._rival)):
            return
        if theirs.id != ours.id:
            self._rival = f"another box publishes under {self._prefix}; give each its own --node"
            self._report(self._rival)
        elif (theirs.seniority, theirs.box) < (ours.seniority, ours.box):
            self.displaced = True
            return
        with self._lock:
            if self._connection:
                self._connection.send(Message(f"{self._prefix}claim", asdict(ours)))
            self._resend_retained()

    def _report(self, problem: str | None) -> None:
        """Log a change once, however often it is retried."""
        if problem != self.problem and not self._closed.is_set():
            log.warning("%s", problem or f"publishing to {self.broker} under {self._prefix}")
        self.problem = problem
