"""The tests' Mosquitto, ALSA device and cameras, and what Linux says of a running process."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cameras import CODECS, RtspServer, encode
from rig import FakeMicrophone, Mosquitto, build_alsa_plugin, children, piano, wait_until

__all__ = [
    "CODECS",
    "FakeMicrophone",
    "Mosquitto",
    "RtspServer",
    "build_alsa_plugin",
    "encode",
    "piano",
    "wait_until",
]


def with_children(process):
    return [process.pid, *children(process)]


def proc_figure(pid, file, name):
    return int(Path(f"/proc/{pid}/{file}").read_text().partition(f"\n{name}:")[2].split()[0])


def cpu_s(pid):
    """Of all its threads, to the nanosecond."""
    stats = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in stats) / 1e9


def wav_header(channels, rate_hz=16_000):
    """Of a 16-bit stream of unknown length, as ffmpeg writes it."""
    numbers = [(1, 2), (channels, 2), (rate_hz, 4), (2 * channels * rate_hz, 4)]
    numbers += [(2 * channels, 2), (16, 2)]
    layout = b"".join(value.to_bytes(size, "little") for value, size in numbers)
    return b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0" + layout + b"data\xff\xff\xff\xff"
