"""Learning where the loudspeakers are, from the signatures of sounds in a made-up room."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import fftconvolve

from domact_edge.adaptation.loudspeakers import MOST_PLACES, Loudspeakers
from domact_edge.core.activities import ACTIVITIES
from domact_edge.features.signature import rotate, spatial_signature
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from rig import demo_sound

TV, TALK = "watching_tv", "social_activity"
SOFA, CHAIR, STOVE = range(3)
RNG = np.random.default_rng(0)


def heard_from(place):
    """Return the signature of new bursts of noise, through a place's own echoes."""
    room = np.random.default_rng(place)
    response = 0.03 * room.standard_normal((4, 400)) * np.exp(-np.arange(400) / 100)
    response[range(4), room.integers(5, size=4)] = 1
    bursts = RNG.standard_normal(32_000) * np.repeat(RNG.random(40) < 0.5, 800)
    samples = fftconvolve(bursts[None], response)[:, :32_000] + RNG.normal(0, 0.01, (4, 32_000))
    return spatial_signature(samples.astype(np.float32), [0, 1, 2, 3])


def answer(**scores):
    named = dict.fromkeys(ACTIVITIES, 0.0) | scores
    return named, {"talk": scores.get(TALK, 0.0), "tv": scores.get(TV, 0.0), "water": 0.2}


SURE_TV, SURE_TALK = answer(**{TV: 0.9, TALK: 0.1}), answer(**{TV: 0.05, TALK: 0.95})
MORE_LIKE_TALK, MORE_LIKE_TV = answer(**{TV: 0.2, TALK: 0.8}), answer(**{TV: 0.6, TALK: 0.4})


def learn(loudspeakers, place, verdict, windows):
    for _ in range(windows):
        loudspeakers.learn(heard_from(place), *verdict)


def likeliest(scores):
    return max(scores, key=scores.get)


def winner(loudspeakers, signature, verdict):
    return likeliest(loudspeakers.weigh(signature, *verdict)[0])


@pytest.fixture
def home():
    loudspeakers = Loudspeakers()
    learn(loudspeakers, SOFA, SURE_TV, 6)
    return loudspeakers


def test_voices_from_the_loudspeaker_are_the_tv_and_those_from_elsewhere_are_talk(home):
    scores, sounds = home.weigh(heard_from(SOFA), *MORE_LIKE_TALK)
    assert likeliest(scores) == TV and sum(scores.values()) == pytest.approx(1)
    assert sounds["tv"] > 0.8 and sounds["talk"] < 0.2 and sounds["water"] == 0.2
    assert winner(home, heard_from(CHAIR), MORE_LIKE_TV) == TALK


def test_work_in_another_place_wins_and_the_tv_stays_on(home):
    scores, sounds = home.weigh(heard_from(STOVE), *answer(cooking=0.3, **{TV: 0.7}))
    assert likeliest(scores) == "cooking" and sounds["tv"] == 0.7


def test_a_person_who_always_sits_in_one_chair_stays_a_person(home):
    for _ in range(20):  # a third of it is misheard, in runs
        learn(home, CHAIR, SURE_TV, 3)
        assert winner(home, heard_from(CHAIR), MORE_LIKE_TALK) == TALK
        learn(home, CHAIR, SURE_TALK, 6)


def test_a_chair_where_the_tv_stood_becomes_a_chair(home):
    learn(home, SOFA, SURE_TALK, 7)
    assert winner(home, heard_from(SOFA), MORE_LIKE_TALK) == TALK


def test_the_tv_is_found_again_after_the_channels_rotate(home):
    assert winner(home, rotate(heard_from(SOFA), 1), MORE_LIKE_TALK) == TALK
    for _ in range(4):
        home.learn(rotate(heard_from(SOFA), 1), *SURE_TV)
    assert winner(home, rotate(heard_from(SOFA), 1), MORE_LIKE_TALK) == TV


def test_many_talkers_do_not_crowd_out_the_tv(home):
    for place in range(10, 10 + 3 * MOST_PLACES):
        learn(home, place, SURE_TALK, 1)
    assert winner(home, heard_from(SOFA), MORE_LIKE_TALK) == TV


def test_nothing_changes_without_an_array_or_without_the_sounds(home):
    nowhere = np.zeros_like(heard_from(SOFA))
    home.learn(nowhere, *SURE_TV)
    assert winner(home, nowhere, MORE_LIKE_TV) == TV
    assert winner(home, nowhere, MORE_LIKE_TALK) == TALK
    for verdict in ((SURE_TV[0], {}), ({"piano": 1.0}, SURE_TV[1])):
        assert home.weigh(heard_from(SOFA), *verdict) == verdict
        learn(blank := Loudspeakers(), SOFA, verdict, 6)
        assert winner(blank, heard_from(SOFA), MORE_LIKE_TALK) == TALK


def test_a_listener_learns_from_the_classifiers_answers_and_not_from_its_own():
    listener = Learner(Home()).listener()
    blank = listener.analyser(demo_sound("absence").T)

    def read(verdict):
        scores, signature = np.float32(list(verdict[0].values())), heard_from(SOFA)
        outputs = replace(blank.outputs, scores=scores, signature=signature)
        features = replace(blank.features, signature=signature)
        analysis = replace(blank, outputs=outputs, features=features, sounds=verdict[1])
        return listener.interpret(analysis, None)

    for _ in range(6):
        read(SURE_TV)
    first, *_, last = (read(MORE_LIKE_TALK) for _ in range(8))
    assert (first.activity, first.decided_by, last.activity) == (TV, "place", TALK)
    assert first.sounds["tv"] > 0.5 > last.sounds["tv"]


def test_a_voice_that_only_leans_towards_the_tv_makes_no_loudspeaker(home):
    learn(home, CHAIR, answer(**{TV: 0.7, TALK: 0.3}), 10)
    assert winner(home, heard_from(CHAIR), MORE_LIKE_TALK) == TALK
