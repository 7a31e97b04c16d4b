"""Holds the microphone, in a process of its own. PortAudio can hang or spin, and is then killed.

With no arguments, it only lists the input devices.
"""

import ctypes
import json
import os
import sys
from typing import Any

from domact_edge.audio import devices
from domact_edge.audio.format import MAX_CHANNELS, SAMPLE_RATE_HZ
from domact_edge.audio.protocol import BLOCK_S, OPENED, Backlog, DeviceBusy, run_child, send
from domact_edge.core.errors import DomactError

LONGEST_SKIP_S = 0.25  # between the times that two blocks claim
RATES_HZ = (SAMPLE_RATE_HZ, 48_000, 44_100, 32_000, 22_050, 96_000, 192_000, 8_000)
ANY_LAYOUT_CHANNELS = 2  # for plug and sound-server devices, which claim any number


def list_inputs(audio: Any) -> dict[str, Any]:
    infos = (audio.get_device_info_by_index(each) for each in range(audio.get_device_count()))
    return {info["name"]: info for info in infos if info["maxInputChannels"]}


def open_stream(
    name: str, profile_channels: int, callback: Any
) -> tuple[Any, tuple[str, str, int, int]]:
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
        return stream, (
            str(hardware or found),
            hardware.card if hardware else found,
            rate_hz,
            channels,
        )
    raise DomactError(f"cannot open {found}: {refusal}; try it with arecord, or as plughw")


def capture(name: str, profile_channels: int) -> None:
    backlog, due_s = Backlog(), float("inf")

    def on_block(block: bytes, frames: int, times: Any, overflowed: int) -> tuple[None, int]:
        nonlocal due_s
        if due_s == float("inf"):  # or Python builds and frees this thread's state for each block
            ctypes.pythonapi.PyGILState_Ensure()
        # Where a card's period is shorter than a block, PortAudio drops most overflow flags.
        skipped = times["input_buffer_adc_time"] > due_s + LONGEST_SKIP_S
        due_s = times["input_buffer_adc_time"] + BLOCK_S
        if overflowed or skipped:  # PortAudio does not say how much was lost, so this block counts
            backlog.lost_frames += frames
        else:
            backlog.add(block, frames)
        return None, 0

    _stream, opened = open_stream(name, profile_channels, on_block)
    backlog.send_all(*opened)


def send_inputs() -> None:
    import pyaudio

    send(OPENED, json.dumps(list(list_inputs(pyaudio.PyAudio()))).encode())


if __name__ == "__main__":
    run_child((lambda: capture(sys.argv[1], int(sys.argv[2]))) if sys.argv[1:] else send_inputs)
