"""Writes the ALSA devices by which domact and a voice assistant can read one card together."""

import zlib
from pathlib import Path

from domact_edge.audio.devices import Hardware
from domact_edge.audio.profiles import SHARED
from domact_edge.install.layout import SNIPPETS

SNIPPET = """\
# Lets several programs hear the card {card}. A program that wants one channel reads {voice}.
pcm."{shared}" {{
    type dsnoop
    ipc_key {key}
    ipc_gid audio
    ipc_perm 0660
    slave {{ pcm "hw:CARD={card},DEV={device}" channels {channels} rate {rate_hz} }}
}}
pcm."{voice}" {{
    type plug
    slave {{ pcm "{shared}" channels {channels} }}
    ttable.0.0 1
}}
"""


def shared_devices(card: Hardware, channels: int, rate_hz: int) -> tuple[str, str, Path, bytes]:
    """Return the names for domact and for the assistant, and the path and content of their file."""
    shared, voice = f"{SHARED}{card.card}", f"voice_{card.card}"
    key = zlib.crc32(card.card.encode()) % 2**30
    text = SNIPPET.format(
        **vars(card), shared=shared, voice=voice, key=key, channels=channels, rate_hz=rate_hz
    )
    return shared, voice, SNIPPETS["alsa"] / f"61-domact-{card.card}.conf", text.encode()
