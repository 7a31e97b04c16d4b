"""Holds the microphone, in a process of its own. PortAudio can hang or spin, and is then killed.

With no arguments, it only lists the input devices.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from domact_edge.audio import devices
from domact_edge.audio.format import MAX_CHANNELS, SAMPLE_RATE_HZ
from domact_edge.audio.pacing import Pacer
from domact_edge.audio.protocol import BLOCK_S, OPENED, Backlog, DeviceBusy, run_child, send
from domact_edge.core.errors import DomactError

OVERFLOWED = -9981  # PortAudio's error for sound that was lost
RATES_HZ = (SAMPLE_RATE_HZ, 48_000, 44_100, 32_000, 22_050, 96_000, 192_000, 8_000)
ANY_LAYOUT_CHANNELS = 2  # for plug and sound-server devices, which claim any number


def list_inputs(audio: Any) -> dict[str, Any]:
    infos = (audio.get_device_info_by_index(each) for each in range(audio.get_device_count()))
    return {info["name"]: info for info in infos if info["maxInputChannels"]}


def open_stream(
    name: str, profile_channels: int
) -> tuple[Any, Callable[[], Any], tuple[str, str, int, int]]:
    """Return the stream, a way to open it again, and the device, card, rate and channels."""
    if (hardware := devices.parse_hardware(name)) and hardware.plug:
        os.environ["PA_ALSA_PLUGHW"] = "1"
    import pyaudio  # reads that variable as it starts

    audio = pyaudio.PyAudio()
    inputs = list_inputs(audio)
    found = devices.find_device(name, list(inputs))
    if found is None:
        if devices.is_busy(name):
            raise DeviceBusy(
                f"the microphone {name} is busy in another program; stop that, which "
                "`sudo fuser -v /dev/snd/*` names, or see `domact-edge install --share`"
            )
        raise DomactError(
            f"the microphone {name} is missing; "
            f"plug it in, or give --device one of: {', '.join(inputs) or '(none found)'}"
        )
    hardware = devices.hardware_of(found)
    # Asking for fewer channels than a device has silently gives its first ones, so open them all.
    channels = inputs[found]["maxInputChannels"]
    if channels >= MAX_CHANNELS:
        from domact_edge.audio.profiles import profile_for_card  # 3 MB that a card does not need

        profile = profile_for_card(hardware.card) if hardware else None
        channels = profile_channels or (profile.channels if profile else ANY_LAYOUT_CHANNELS)
    for rate_hz in RATES_HZ:
        start = partial(
            audio.open,
            rate_hz,
            channels,
            pyaudio.paFloat32,  # PortAudio converts from the device's own format
            input=True,
            input_device_index=inputs[found]["index"],
            frames_per_buffer=int(BLOCK_S * rate_hz),
        )
        try:
            stream = start()
        except OSError as error:
            refusal = error.strerror
            continue
        card = hardware.card if hardware else found
        return stream, start, (str(hardware or found), card, rate_hz, channels)
    raise DomactError(f"cannot open {found}: {refusal}; try it with arecord, or as plughw")


def read_until_overflow(stream: Any, rate_hz: int, backlog: Backlog) -> None:
    """Hand blocks of about BLOCK_S to the backlog. Return once sound has been lost."""
    # The latency is the card's buffer less one period, so a piece can wait there for that long.
    piece = max(round(min(stream.get_input_latency(), BLOCK_S) * rate_hz), 1)
    pacer, count = Pacer(piece, rate_hz), round(BLOCK_S * rate_hz / piece)

    def read_piece() -> bytes:
        pacer.wait(stream.get_read_available)
        return bytes(stream.read(piece))

    try:
        while True:
            backlog.add(b"".join([read_piece() for _ in range(count)]), count * piece)
    except OSError as error:
        if error.errno != OVERFLOWED:
            raise


def capture(name: str, profile_channels: int) -> None:
    stream, reopen, (device, card, rate_hz, channels) = open_stream(name, profile_channels)
    backlog = Backlog()

    def read(stream: Any) -> None:
        try:
            while True:
                read_until_overflow(stream, rate_hz, backlog)
                backlog.lost_frames += int(BLOCK_S * rate_hz)  # PortAudio does not say how much
                stream = reopen()  # PyAudio closes a stream after any error
        except OSError:
            backlog.fail(DomactError(f"no sound arrives from {device}; check its cable"))

    threading.Thread(target=read, args=[stream], daemon=True).start()
    backlog.send_all(device, card, rate_hz, channels)


def send_inputs() -> None:
    import pyaudio

    send(OPENED, json.dumps(list(list_inputs(pyaudio.PyAudio()))).encode())


if __name__ == "__main__":
    run_child((lambda: capture(sys.argv[1], int(sys.argv[2]))) if sys.argv[1:] else send_inputs)
