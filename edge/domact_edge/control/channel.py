"""The Unix socket in a home's folder: a line of JSON each way."""

import json
import os
import queue
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from domact_edge.core.errors import DomactError
from domact_edge.home.folder import SOCKET, no_permission

LONGEST_REQUEST_BYTES = 128 << 20
ANSWER_LIMIT_S = 300


@dataclass(frozen=True)
class Request:
    fields: dict[str, Any]
    answer: Callable[[dict[str, Any]], None]


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path may have only 108 bytes, so it goes by the open folder."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET}"
    finally:
        os.close(descriptor)


@contextmanager
def serve(folder: Path, take: Callable[[Request], None]) -> Iterator[None]:
    """Only the holder of the home's lock may serve. `take` is called on other threads."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = ANSWER_LIMIT_S

        def handle(self) -> None:
            answers: queue.Queue[dict[str, Any]] = queue.Queue()
            try:
                fields = json.loads(self.rfile.readline(LONGEST_REQUEST_BYTES))
                take(Request(dict(fields), answers.put))
                self.wfile.write(json.dumps(answers.get(timeout=ANSWER_LIMIT_S)).encode() + b"\n")
            except (ValueError, TypeError, OSError, queue.Empty):
                return  # the client sees the connection close, and says so

    path = folder / SOCKET
    path.unlink(missing_ok=True)
    with _address(folder) as address:
        server = socketserver.ThreadingUnixStreamServer(address, Handler)
    server.daemon_threads = True
    path.chmod(0o660)
    threading.Thread(target=server.serve_forever, args=[3600], daemon=True).start()
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def ask_daemon(folder: Path, fields: dict[str, Any]) -> dict[str, Any] | None:
    """None if no daemon serves this home."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(ANSWER_LIMIT_S)
        try:
            with _address(folder) as address:
                connection.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        except PermissionError as error:
            raise no_permission(folder) from error
        connection.sendall(json.dumps(fields).encode() + b"\n")
        line = connection.makefile("rb").readline()
    if not line:
        raise DomactError("the daemon stopped before it answered; try again")
    reply: dict[str, Any] = json.loads(line)
    if not reply.pop("ok"):
        raise DomactError(reply["message"])
    return reply
