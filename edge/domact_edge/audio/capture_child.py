"""Holds the microphone, in a process of its own. PortAudio can hang or spin, and is then killed.

It writes frames to stdout: a HEADER (kind, length) and that many bytes. It imports no NumPy.
With no arguments, it only lists the input devices.
"""

import json
import os
import queue
import signal
import struct
import sys
from typing import Any

from domact_edge.audio import devices
from domact_edge.audio.format import MAX_CHANNELS, SAMPLE_RATE_HZ
from domact_edge.audio.profiles import profile_for_card
from domact_edge.core.errors import DomactError

HEADER = struct.Struct("<cI")
OPENED, AUDIO, GAP, BUSY, FAILED = b"O", b"A", b"G", b"B", b"F"
BLOCK_S = 1.0  # each block wakes three threads, which costs more than moving its samples
LONGEST_SKIP_S = 0.25  # between the times that two blocks claim
BACKLOG_BLOCKS = 30  # if the daemon falls further behind, sound is dropped
SILENT_LIMIT_S = 10  # an orphan on a stalled device must not hold it for ever
RATES_HZ = (SAMPLE_RATE_HZ, 48_000, 44_100, 32_000, 22_050, 96_000, 192_000, 8_000)
ANY_LAYOUT_CHANNELS = 2  # for plug and sound-server devices, which claim any number


class DeviceBusy(DomactError):
    """Worth waiting for, even at the start."""


def send(kind: bytes, content: bytes) -> None:
    sys.stdout.buffer.write(HEADER.pack(kind, len(content)) + content)
    sys.stdout.buffer.flush()


def list_inputs(audio: Any) -> dict[str, Any]:
    infos = (audio.get_device_info_by_index(each) for each in range(audio.get_device_count()))
    return {info["name"]: info for info in infos if info["maxInputChannels"]}


def open_stream(name: str, profile_channels: int, callback: Any) -> tuple[Any, dict[str, Any]]:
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
                "`sudo fuser -v /dev/snd/*` names"
            )
        raise DomactError(
            f"the microphone {name} is missing; "
            f"plug it in, or give --device one of: {', '.join(inputs) or '(none found)'}"
        )
    hardware = devices.hardware_of(found)
    # Asking for fewer channels than a device has silently gives its first ones, so open them all.
    channels = inputs[found]["maxInputChannels"]
    if channels >= MAX_CHANNELS:
        profile = profile_for_card(hardware.card) if hardware else None
        channels = profile_channels or (profile.channels if profile else ANY_LAYOUT_CHANNELS)
    for rate_hz in RATES_HZ:
        try:
            stream = audio.open(
                rate_hz,
                channels,
                pyaudio.paFloat32,  # PortAudio converts from the device's own format
                input=True,
                input_device_index=inputs[found]["index"],
                frames_per_buffer=int(BLOCK_S * rate_hz),
                stream_callback=callback,
            )
        except OSError as error:
            refusal = error.strerror
            continue
        return stream, {
            "device": str(hardware or found),
            "card_id": hardware.card if hardware else found,
            "rate_hz": rate_hz,
            "channels": channels,
        }
    raise DomactError(f"cannot open {found}: {refusal}; try it with arecord, or as plughw")


def capture(name: str, profile_channels: int) -> None:
    blocks: queue.Queue[tuple[bytes, int]] = queue.Queue(BACKLOG_BLOCKS)
    lost_frames, due_s = 0, float("inf")

    def on_block(block: bytes, frames: int, times: Any, overflowed: int) -> tuple[None, int]:
        nonlocal lost_frames, due_s
        # Where a card's period is shorter than a block, PortAudio drops most overflow flags.
        skipped = times["input_buffer_adc_time"] > due_s + LONGEST_SKIP_S
        due_s = times["input_buffer_adc_time"] + BLOCK_S
        try:
            # PortAudio does not say how much an overflow lost, so it counts as this one block.
            if overflowed or skipped:
                lost_frames += frames
            else:
                blocks.put_nowait((block, lost_frames))
                lost_frames = 0
        except queue.Full:
            lost_frames += frames
        return None, 0

    _stream, opened = open_stream(name, profile_channels, on_block)
    send(OPENED, json.dumps(opened).encode())
    while True:
        block, lost = blocks.get(timeout=SILENT_LIMIT_S)
        if lost:
            send(GAP, str(lost).encode())
        send(AUDIO, block)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the daemon, which ends us
    try:
        if sys.argv[1:]:
            capture(sys.argv[1], int(sys.argv[2]))
        else:
            import pyaudio

            send(OPENED, json.dumps(list(list_inputs(pyaudio.PyAudio()))).encode())
    except (DomactError, ImportError, OSError) as error:
        send(BUSY if isinstance(error, DeviceBusy) else FAILED, str(error).encode())
    finally:
        os._exit(1)  # closing a stalled stream would hang
