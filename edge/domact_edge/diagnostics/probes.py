"""Tries the microphone, for `doctor` and `install`."""

from dataclasses import dataclass

import numpy as np

from domact_edge.audio.channels import working_channels
from domact_edge.audio.format import WINDOW_S
from domact_edge.audio.microphone import Microphone
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.sources import Fault, Level
from domact_edge.core.errors import DomactError

LISTENED_BLOCKS = 2


@dataclass(frozen=True)
class Hearing:
    device: str
    """By its card's id, where it has one."""
    card_id: str
    levels_dbfs: list[float]
    working: list[int]


def try_microphone(device: str, profile: ArrayProfile | None) -> Hearing:
    microphone, blocks = Microphone(device, profile, WINDOW_S), []
    for event in microphone:
        if isinstance(event, Fault):
            raise DomactError(event.reason)
        if isinstance(event, Level):
            blocks.append(event.block)
        if len(blocks) == LISTENED_BLOCKS:
            break
    heard = np.concatenate(blocks[1:])  # many devices start with a thump
    levels = Level(heard).by_channel_dbfs()
    return Hearing(microphone.device, microphone.card_id, levels, working_channels(heard.T))
