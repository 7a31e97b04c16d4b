"""Waiting for a card by the clock, against cards whose pointers move in fine or coarse steps."""

import numpy as np
import pytest

from domact_edge.audio.pacing import Pacer

RATE = PIECE = 16_000


class Card:
    def __init__(self, speed, step):
        self.speed, self.step, self.now_s, self.taken, self.sleeps = speed, step, 0.0, 0, 0

    def sleep(self, seconds):
        self.now_s, self.sleeps = self.now_s + seconds + 0.0005, self.sleeps + 1

    def available(self):
        return int(self.now_s * self.speed * RATE) // self.step * self.step - self.taken


@pytest.mark.parametrize("step", [1, 16, PIECE])
@pytest.mark.parametrize("speed", [0.999, 1, 1.001])
def test_each_piece_is_taken_soon_after_it_arrives_with_few_wake_ups(speed, step):
    card, late_s = Card(speed, step), []
    pacer = Pacer(PIECE, RATE, card.sleep)
    for _ in range(600):
        pacer.wait(card.available)
        assert card.available() >= PIECE
        card.taken += PIECE
        late_s.append(card.now_s - card.taken / RATE / speed)
    assert max(late_s) < 0.1 and np.mean(late_s) < 0.03
    assert card.sleeps < 1.3 * 600


def test_it_catches_up_after_it_was_held_up():
    card = Card(1, 16)
    pacer = Pacer(PIECE, RATE, card.sleep)
    for number in range(30):
        card.now_s += 0.8 * (number == 10)
        pacer.wait(card.available)
        card.taken += PIECE
    assert card.now_s - 30 < 0.1
