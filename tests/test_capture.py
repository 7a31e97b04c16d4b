"""Blocks pass from the capture process through shared memory, or through the pipe when late."""

import time
from contextlib import closing
from itertools import islice

import numpy as np

from domact_edge.audio.blocks import Block
from domact_edge.audio.microphone import Microphone


def test_a_reader_that_stalls_gets_every_block_whole_and_in_order(microphone, monkeypatch):
    rng = np.random.default_rng(0)
    sound = rng.integers(-9_000, 9_000, (7, 16_000, 4)) / 2**15
    device = microphone(sound.reshape(-1, 4), speed=40)
    monkeypatch.setenv("ALSA_CONFIG_PATH", device.environment["ALSA_CONFIG_PATH"])
    blocks = []
    with closing(iter(Microphone("mic", None, 10))) as events:
        for block in islice((each for each in events if isinstance(each, Block)), 70):
            time.sleep(rng.choice([0, 0.03, 0.15], p=[0.75, 0.2, 0.05]))
            blocks.append(block.samples.T)
    assert np.array_equal(blocks, np.tile(sound, (10, 1, 1)))
