"""Takes requests from other threads, and has them answered on the daemon's own."""

import logging
import queue
from collections.abc import Callable
from typing import Any

from domact_edge.control.channel import Request
from domact_edge.control.desk import Reply
from domact_edge.control.live_desk import LiveDesk
from domact_edge.control.nightly import Discoverer
from domact_edge.control.remote import TeachingForm, to_request
from domact_edge.core.errors import DomactError

WAITING_COMMANDS = 100
# These change nothing, so have no result.
READS = {"snapshot", "sync", "lessons", "clusters", "model"}

log = logging.getLogger(__name__)


class Switchboard:
    def __init__(
        self, desk: LiveDesk, snapshot: Callable[[], dict[str, Any]], wake: Callable[[], None]
    ) -> None:
        self.desk, self._snapshot, self._wake = desk, snapshot, wake
        self._discoverer = Discoverer(desk)
        self._waiting: queue.SimpleQueue[Request | tuple[str, bytes]] = queue.SimpleQueue()
        self._form = TeachingForm()
        self._last_result = ""

    @property
    def busy(self) -> bool:
        return self._discoverer.running

    def take_request(self, request: Request) -> None:
        self._waiting.put(request)
        self._wake()

    def take_command(self, command: str, payload: bytes) -> None:
        if self._waiting.qsize() < WAITING_COMMANDS:
            self._waiting.put((command, payload))
            self._wake()

    def work(self, cluster: int | None) -> list[Reply]:
        """Answer what waits, and return the results to publish. `cluster` is the one heard now."""
        results = []
        for _ in range(self._waiting.qsize()):
            if (result := self._answer(self._waiting.get(), cluster)) is not None:
                results.append(result)
        self.desk.tick()
        while self.desk.announcements:
            results.append({"command": "finished", "ok": True, **self.desk.announcements.pop(0)})
        if failure := self._discoverer.tick():
            results.append({"command": "discover", "ok": False, "message": failure})
        for result in results:
            log.info("%s: %s", result["command"], result["message"])
            self._last_result = result["message"]
        return results

    def _answer(self, item: Request | tuple[str, bytes], cluster: int | None) -> Reply | None:
        command = str(item.fields.get("op")) if isinstance(item, Request) else item[0][:32]
        try:
            if isinstance(item, Request):
                fields: dict[str, Any] | None = item.fields
            else:
                fields = to_request(*item, self._form, list(self.desk.home.activities), cluster)
            if fields is None:
                return None
            reply = {"ok": True, **self._handle(fields)}
        except DomactError as error:
            reply = {"ok": False, "message": str(error)}
        except Exception as error:  # no request may stop the listening
            log.exception("%s failed", command)
            reply = {"ok": False, "message": f"{command} failed: {error}"}
        if isinstance(item, Request):
            item.answer(reply)
            if command in READS:
                return None
        return {"command": "discover" if command == "adopt" else command, **reply}

    def _handle(self, fields: dict[str, Any]) -> Reply:
        if fields["op"] == "snapshot":
            return self._snapshot()
        if fields["op"] == "discover":
            self._discoverer.start(fields.get("clusters"))
            return {"message": "discovering"}
        reply = self.desk.handle(fields)
        if fields["op"] in ("forget_activity", "forget_everything"):
            self._form = TeachingForm()
        return reply

    def teaching_message(self) -> dict[str, Any]:
        form, activities, session = self._form, self.desk.home.activities, self.desk.teaching
        usual = activities.get(form.activity or "", True)
        return {
            **vars(form),
            "occupied": usual if form.occupied is None else form.occupied,
            "known": form.activity in activities,
            "learning": session and session.activity,
            "windows": session and session.windows,
            "result": self._last_result,
        }

    def close(self) -> None:
        self._discoverer.stop()
        self.desk.close()
