"""Cameras' streams, from a real RTSP server and from HTTP servers, all on loopback."""

import io
import os
import signal
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import av
import pytest

from cameras import LOGIN, encode
from commands import HELD_OUT
from domact_edge.audio.stream_address import parse_stream
from rig import (
    assert_one_line_error,
    children,
    demo_sound,
    edge,
    json_lines,
    self_signed,
    wait_until,
)
from test_end_to_end import SOUNDS, real_sound

TYPING = 5 * demo_sound("working", microphones=1)


@pytest.fixture
def listen(daemon, mosquitto):
    """Starts a daemon on a stream, and gives it with a subscriber."""

    def start(url, *options):
        heard, plain = mosquitto.start().subscribe(), SimpleNamespace(environment=os.environ)
        return daemon(plain, "--mqtt", mosquitto.url, *options, name=url), heard

    return start


@pytest.fixture
def web(tmp_path):
    """Serves files by path, as a camera's web server would, and gives its address."""
    servers = []

    def serve(files, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                content = files.get(self.path, 404)
                self.send_response(content if isinstance(content, int) else 200)
                self.end_headers()
                self.wfile.write(b"" if isinstance(content, int) else content)

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(tls[1], tls[0])
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()


def muxed(form, codec, video=False):
    with av.open(file := io.BytesIO(), "w", form) as container:
        encode(container, TYPING, codec, video)
    return file.getvalue()


def microphone_finding(url, *options):
    lines = edge("doctor", "--mqtt", "off", "--device", url, *options).stdout.splitlines()
    assert not [line for line in lines if "s3cret" in line]
    return next(line for line in lines if "microphone" in line.split()[1])


@pytest.mark.parametrize(("codec", "video"), [("aac", True), ("g711", False)])
def test_a_camera_is_heard_through_kills_and_freezes(rtsp, listen, optional_data, codec, video):
    expected = list(SOUNDS) if optional_data else ["working", "vacuum_cleaner"]
    sound = (
        real_sound(optional_data) if optional_data else 5 * demo_sound(*sorted(expected * 5)[::-1])
    )
    url = rtsp.start().publish("cam", sound, codec, video, speed=6)
    process, heard = listen(url, "--model", HELD_OUT)
    wait_until(lambda: len(heard.events("activity_started")) >= len(expected), 90)
    assert [event["activity"] for event in heard.events("activity_started")] == expected

    def becomes(condition):
        wait_until(lambda: heard.latest("health", "microphone") == condition, 15)

    rtsp.kill()
    becomes("fault")
    assert heard.events("activity_ended")[-1]["reason"] == "fault"
    rtsp.start()
    becomes("ok")
    rtsp.process.send_signal(signal.SIGSTOP)
    becomes("fault")
    rtsp.process.send_signal(signal.SIGCONT)
    becomes("ok")

    shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in (process.pid, *children(process))]
    shown += [process.log.read_text(), *(message.payload.decode() for message in heard.messages)]
    assert len(children(process)) == 1 and "s3cret" not in "".join(shown)
    assert edge("health").returncode == 0
    json_lines("mute")
    wait_until(lambda: not children(process))


def test_each_mistake_in_an_rtsp_address_has_its_own_message(rtsp):
    url = rtsp.start().publish("cam", TYPING, "opus")
    silent = rtsp.publish("video", TYPING, None, video=True)
    assert "dBFS ok" in microphone_finding(url)
    for wrong, cause in [
        (url.replace(LOGIN[1], "s3cret2"), "refused the login"),
        (url.replace("/cam", "/s3cret"), "no stream at that path"),
        (silent, "has no audio"),
        (url.replace("rtsp:", "rtmp:"), "not a stream's address"),
    ]:
        result = edge("run", "--device", wrong, "--mqtt", "off")
        assert_one_line_error(result, cause)
        assert "s3cret" not in result.stderr
    rtsp.stop()
    assert "cannot reach" in microphone_finding(url)


def test_http_streams_and_their_mistakes(web):
    files = {
        "/a.flv?password=s3cret": muxed("flv", "aac", video=True),
        "/a.ogg": muxed("ogg", "opus"),
    }
    files |= {"/a.wav": muxed("wav", "g711"), "/a.ts": muxed("mpegts", "aac", video=True)}
    wrong = {
        "/video.ts": muxed("mpegts", None, video=True),
        "/locked": 401,
        "/page": b"<html>" * 99,
    }
    base = web(files | wrong)
    for path in files:
        assert "dBFS ok" in microphone_finding(base + path), path
    causes = ["has no audio", "refused the login", "not a page or a playlist", "at that path"]
    for path, cause in zip([*wrong, "/other"], causes, strict=True):
        assert cause in microphone_finding(base + path)


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
def test_a_certificate_is_verified(scheme, request, web, tmp_path):
    tls = self_signed(tmp_path)
    if scheme == "https":
        url = web({"/a": muxed("adts", "aac")}, tls) + "/a"
    else:
        server = request.getfixturevalue("rtsp").start(tls)
        url = server.publish("cam", TYPING, "aac").replace("rtsp:", "rtsps:")
        url = url.replace(str(server.port), str(server.tls_port))
    assert "--stream-ca" in microphone_finding(url)
    assert "cannot trust" in microphone_finding(
        url.replace("127.0.0.1", "localhost"), "--stream-ca", tls[1]
    )
    assert "dBFS ok" in microphone_finding(url, "--stream-ca", tls[1])


def test_an_address_in_the_wrong_place_is_not_repeated():
    for arguments in (["classify", "rtsp://a:s3cret@b/c"], ["run", "--device", "a:s3cret@b/c"]):
        assert_one_line_error(result := edge(*arguments), "--device")
        assert "s3cret" not in result.stderr


def test_sound_that_a_stream_skips_is_counted(web, listen):
    with (
        av.open(io.BytesIO(muxed("flv", "aac"))) as whole,
        av.open(file := io.BytesIO(), "w", "flv") as holed,
    ):
        stream = holed.add_stream_from_template(whole.streams.audio[0])
        for packet in whole.demux():
            if packet.pts is not None and not 3 < packet.pts * packet.time_base < 6:
                packet.stream = stream
                holed.mux(packet)
    _, heard = listen(web({"/a": file.getvalue()}) + "/a")
    assert 3 <= wait_until(lambda: heard.latest("health", "dropped_s")) < 5


@pytest.mark.parametrize("password", ["p@ss", "p%40ss", "a/b#c?d:e", "100%"])
def test_a_password_may_be_typed_as_it_is(password):
    address = parse_stream(f" RTSP://admin:{password}@camera.local/Streaming/101?a=b ")
    assert str(address) == "rtsp://camera.local:554" and password not in repr(address)
    typed = urlsplit(address.url)
    assert (unquote(typed.password), typed.path, typed.query) == (
        unquote(password),
        "/Streaming/101",
        "a=b",
    )
