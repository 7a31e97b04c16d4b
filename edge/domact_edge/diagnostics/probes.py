"""Tries a microphone or a stream, for `doctor` and `install`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from domact_edge.audio.blocks import Block
from domact_edge.audio.channels import working_channels
from domact_edge.audio.format import WINDOW_S
from domact_edge.audio.microphone import Microphone
from domact_edge.audio.profiles import ArrayProfile, profile_for_card
from domact_edge.audio.sources import Fault, Opened
from domact_edge.core.errors import DomactError

LISTENED_BLOCKS = 2


@dataclass(frozen=True)
class Hearing:
    device: str
    """By its card's id, where it has one."""
    rate_hz: int
    channels: int
    levels_dbfs: list[float]
    working: list[int]
    profile: ArrayProfile | None
    firmware: str | None
    """What is lost, if the array gives only processed channels, and the cure."""


def try_microphone(device: str, profile: ArrayProfile | None, stream_ca: Path | None) -> Hearing:
    microphone = Microphone(device, profile, WINDOW_S, stream_ca=stream_ca)
    blocks, firmware = [], None
    for event in microphone:
        if isinstance(event, Fault):
            raise DomactError(event.reason)
        if isinstance(event, Opened):
            firmware = event.firmware
        if isinstance(event, Block):
            blocks.append(event.samples)
        if len(blocks) == LISTENED_BLOCKS:
            break
    heard = np.concatenate(blocks[1:], axis=1)  # many devices start with a thump
    opened = microphone.device, microphone.rate_hz, microphone.channels
    levels = Block(heard, 0).by_channel_dbfs(), working_channels(heard)
    return Hearing(*opened, *levels, profile or profile_for_card(microphone.card_id), firmware)
