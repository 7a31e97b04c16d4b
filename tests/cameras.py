"""Cameras for the tests: a real RTSP server on loopback, and what FFmpeg's encoders send to it."""

import itertools
import json
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import soxr

from rig import free_port, listens, wait_until

MEDIAMTX = shutil.which("mediamtx")
CODECS = {
    "aac": ("aac", 16_000, 32_000),
    "g711": ("pcm_mulaw", 8_000, 64_000),
    "opus": ("libopus", 48_000, 24_000),
}
"""FFmpeg's encoder, the rate and the bit rate, as cameras commonly have them."""
LOGIN = "admin", "s3cret#@!"
FRAMES_A_SECOND = 5


def encode(container, sound, codec, video=False, speed=None, repeat=False):
    """Write one channel at 16 kHz. With a `speed`, it goes out at so many times real time."""
    name, rate, bit_rate = CODECS[codec or "aac"]
    picture = (
        container.add_stream(
            "libx264", FRAMES_A_SECOND, {"tune": "zerolatency", "g": "5"}, width=64, height=48
        )
        if video
        else None
    )
    stream = container.add_stream(name, rate, layout="mono", bit_rate=bit_rate) if codec else None
    samples, size = (
        soxr.resample(sound[:, 0], 16_000, rate).clip(-1, 1).astype("f4"),
        rate // FRAMES_A_SECOND,
    )
    parts, started_s = np.split(samples, range(size, len(samples), size)), time.monotonic()
    for number, part in enumerate(itertools.cycle(parts) if repeat else parts):
        if stream:
            frame = av.AudioFrame.from_ndarray(part[None], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = rate, number * size, Fraction(1, rate)
            container.mux(stream.encode(frame))
        if picture:
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), number % 256, "u1"), "rgb24")
            frame.pts = number
            container.mux(picture.encode(frame))
        if speed:
            time.sleep(max(started_s + number / FRAMES_A_SECOND / speed - time.monotonic(), 0))
    container.mux(stream.encode() if stream else [])


class RtspServer:
    def __init__(self, folder):
        self.folder, self.process = folder, None
        self.port, self.tls_port, self._stopped = free_port(), free_port(), threading.Event()

    def start(self, tls=None):
        """`tls` is a key and its certificate. Reading needs the login."""
        readers = {"user": LOGIN[0], "pass": LOGIN[1], "permissions": [{"action": "read"}]}
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "logDestinations": ["file"],
            "logFile": str(self.folder / "mediamtx.log"),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "any", "permissions": [{"action": "publish"}]}, readers],
            "paths": {"all_others": {}},
        }
        if tls:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
            settings |= {"rtspServerKey": str(tls[0]), "rtspServerCert": str(tls[1])}
        (config := self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.process = subprocess.Popen([MEDIAMTX, config], cwd=self.folder)
        wait_until(lambda: listens(self.port), 10)
        return self

    def publish(self, path, sound, codec, video=False, speed=5):
        """Play a sound in a loop, also after a restart of the server. Give its address."""

        def keep_publishing():
            options = {"rtsp_transport": "tcp"}
            while not self._stopped.wait(0.2):
                with (
                    suppress(av.FFmpegError),
                    av.open(f"rtsp://127.0.0.1:{self.port}/{path}", "w", "rtsp", options) as out,
                ):
                    encode(out, sound, codec, video, speed, repeat=True)

        threading.Thread(target=keep_publishing, daemon=True).start()
        log = self.folder / "mediamtx.log"
        wait_until(lambda: log.exists() and f"publishing to path '{path}'" in log.read_text(), 20)
        return f"rtsp://{':'.join(LOGIN)}@127.0.0.1:{self.port}/{path}"

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self._stopped.set()
        if self.process:
            self.kill()
