"""Carries requests over the Unix socket in a home's folder, as a line of JSON each way."""

import os
import queue
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from domact_edge.control.requests import AnyRequest, Reply, Request
from domact_edge.core.errors import DomactError
from domact_edge.core.validation import explain
from domact_edge.storage.layout import SOCKET, no_permission

LONGEST_REQUEST_BYTES = 128 << 20
READ_LIMIT_S, WRITE_LIMIT_S = 300, 1_800  # TensorRT can take many minutes over a new bundle

Respond = Callable[[Reply], None]


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """Yield the socket's path by way of the open folder, since it may have only 108 bytes."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET}"
    finally:
        os.close(descriptor)


@contextmanager
def serve(folder: Path, submit: Callable[[Request, Respond], None]) -> Iterator[None]:
    """Pass requests to `submit`, on other threads. Only the holder of the home's lock may serve."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = READ_LIMIT_S

        def handle(self) -> None:
            replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
            with suppress(OSError, queue.Empty):  # the client sees the connection close
                try:
                    line = self.rfile.readline(LONGEST_REQUEST_BYTES)
                    submit(msgspec.json.decode(line, type=AnyRequest), replies.put)
                except msgspec.DecodeError as error:
                    cure = "after an upgrade, restart it"
                    replies.put(Reply(f"the daemon refused: {explain(error)}; {cure}", ok=False))
                except DomactError as error:
                    replies.put(Reply(str(error), ok=False))
                self.wfile.write(msgspec.json.encode(replies.get(timeout=WRITE_LIMIT_S)) + b"\n")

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


def ask_daemon(folder: Path, request: Request) -> Reply | None:
    """Return the daemon's reply, or None if no daemon serves this home."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(READ_LIMIT_S if request.reads_only else WRITE_LIMIT_S)
        try:
            with _address(folder) as address:
                connection.connect(address)
            connection.sendall(msgspec.json.encode(request) + b"\n")
            reply = msgspec.json.decode(connection.makefile("rb").readline(), type=Reply)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        except PermissionError as error:
            raise no_permission(folder) from error
        except UnicodeEncodeError as error:
            raise DomactError("that name is not valid text; type it in a UTF-8 terminal") from error
        except (OSError, msgspec.DecodeError) as error:
            raise DomactError("the daemon did not answer; restart it, and try again") from error
    if not reply.ok:
        raise DomactError(reply.message)
    return reply
