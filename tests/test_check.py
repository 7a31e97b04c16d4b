"""`check`, and `model try`, which scores in the same ways."""

import shlex
import time
from collections import Counter
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.episodes import Episode
from domact_edge.pipeline import recall
from domact_edge.pipeline.checking import Advice, Check, Doubt, Score, doubts_in
from domact_edge.pipeline.cross_validation import LeftOut
from domact_edge.pipeline.stretches import INTERRUPTION_S, Stretch, outside, unbroken
from domact_edge.views.check import describe
from rig import assert_one_line_error, demo_sound, edge, json_lines, other_weights, piano, write
from stepped import stored_bytes


def checked(*arguments):
    (result,) = json_lines("check", *arguments)
    return result, {each["activity"]: each for each in result["activities"]}


def teach(tmp_path, activity, sound):
    folder = tmp_path / f"lesson-{len([*tmp_path.glob('lesson-*')])}"
    write(folder / activity / "a.wav", sound)
    json_lines("teach", folder)
    return folder


def test_lessons_are_scored_without_themselves_and_the_home_is_only_read(tmp_path, home):
    teach(tmp_path, "Piano", piano(6))
    teach(tmp_path, "cooking", demo_sound("cooking", "cooking"))
    before = stored_bytes(home)
    result, rows = checked()
    assert stored_bytes(home) == before
    assert rows["Piano"]["recall"] > 0.9 and rows["Piano"]["method"] == "stretches"
    assert result["recall"] == rows["Piano"]["recall"]
    assert rows["cooking"]["recall"] is None and "too little" in rows["cooking"]["basis"]
    assert rows[result["advice"]["activity"]]["recall"] is None

    # A second lesson of quite another sound shows that neither lesson covers the other.
    teach(tmp_path, "Piano", demo_sound(*["vacuum_cleaner"] * 6))
    result, rows = checked()
    assert rows["Piano"]["recall"] < 0.3 and rows["Piano"]["method"] == "lessons"
    assert rows["Piano"]["taken_for"]["vacuum_cleaner"] > 0.3
    assert result["advice"]["command"] == "domact-edge teach --activity Piano --minutes 2"
    assert result["advice"]["command"] in edge("check").stdout


def test_a_lesson_given_twice_or_as_the_folder_is_not_tested_on_itself(tmp_path):
    folder = teach(tmp_path, "Piano", piano(6))
    json_lines("teach", folder)
    for arguments in ([], [folder]):
        result, rows = checked(*arguments)
        assert (rows["Piano"]["windows"], rows["Piano"]["method"]) == (6, "stretches")
    assert "taught from 6 windows" in result["notes"][0]


def test_a_folder_is_scored_as_classify_answers_and_needs_no_home(tmp_path, home):
    name = "it's $(date)"
    write(tmp_path / "clips/Vacuum Cleaner/a.wav", demo_sound(*["vacuum_cleaner"] * 4, "working"))
    write(tmp_path / f"clips/{name}/a.wav", piano(5))
    result, rows = checked(tmp_path / "clips", "--state-dir", home)
    answers = Counter(
        (Path(each["file"]).parent.name, each["activity"])
        for each in json_lines("classify", tmp_path / "clips")
    )
    assert rows["vacuum_cleaner"]["recall"] == answers["Vacuum Cleaner", "vacuum_cleaner"] / 5 > 0
    assert rows[name]["recall"] == 0
    assert rows[name]["taken_for"] == {b: n / 5 for (a, b), n in answers.items() if a == name}
    words = ["--activity", name, "--minutes", "1", "--state-dir", str(home)]
    assert shlex.split(result["advice"]["command"])[2:] == words
    assert not home.exists()
    assert_one_line_error(edge("check"), "no home")
    assert_one_line_error(edge("check", tmp_path / "nothing"), "does not exist")


def test_model_try_counts_lessons_under_both_bundles(tmp_path):
    teach(tmp_path, "Piano", piano(4))
    write(tmp_path / "clips/piano/a.wav", piano(2, seed=5))
    new = other_weights(tmp_path / "new")
    for clips, windows in (([], 4), (["--clips", tmp_path / "clips"], 2)):
        assert json_lines("model", "try", new, *clips) == [
            {"activity": "Piano", "windows": windows, "current": 1, "offered": 1}
        ]


def scores(*chances):
    """Rows of scores, from the chance of cooking in each. The rest is dishwashing."""
    rows = np.full((len(chances), len(ACTIVITIES)), 1e-4)
    rows[:, 1], rows[:, 2] = chances, 1 - np.array(chances)
    return rows


def test_the_last_days_show_misses_but_cannot_hide_those_of_the_lessons():
    steady = recall.on_stretches([Stretch(0, 600, scores(*[0.99] * 30))], ACTIVITIES)["cooking"]
    broken = Stretch(0, 600, scores(*[0.99] * 20, *[0.3] * 10))
    unsteady = recall.on_stretches([broken], ACTIVITIES)["cooking"]
    good, bad = (LeftOut(scores(*[chance] * 12), 2, True) for chance in (0.99, 0.1))
    assert recall.pooled(good, steady, 1)[1] > 0.98
    assert recall.pooled(good, unsteady, 1)[2] > 0.1
    assert recall.pooled(bad, steady, 1) is None


def test_a_long_activity_does_not_count_against_a_rare_one():
    stretches = [Stretch(0, 86_400, scores(0.99)), Stretch(86_400, 86_460, scores(0.01))]
    assert recall.on_stretches(stretches, ACTIVITIES)["dishwashing"].shares[2] > 0.99


def test_only_long_and_unsure_stretches_are_doubts_and_neighbours_join():
    stretches = [
        Stretch(0, 1800, scores(0.99)),
        Stretch(1800, 2000, scores(0.6)),
        Stretch(2000, 2200, scores(0.99, 0.99, 0.01)),
        Stretch(3000, 3200, scores(0.55)),
    ]
    (doubt,) = doubts_in(stretches, ACTIVITIES)
    assert doubt == Doubt(1800, 2200, "cooking", "dishwashing", pytest.approx(0.65, abs=0.02))


def test_a_command_for_the_hour_that_the_clocks_repeat_names_its_zone(monkeypatch, request):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", "Europe/Berlin")
    time.tzset()
    start_s = datetime.fromisoformat("2026-10-25T02:09:30+01:00").timestamp()
    score, doubt = Score("cooking", 0), Doubt(start_s, start_s + 3600, "cooking", "eating", 0.5)
    (described,) = describe(Check([score], Advice(score, 1), [doubt]))["doubtful"]
    assert described["command"].endswith("--since 2026-10-25T02:10+01:00 --until 2026-10-25T03:09")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 300), st.sampled_from([0, 0, 9]))))
def test_stretches_cover_what_was_heard_once_and_hide_no_long_episode(parts):
    episodes, at_s = [], 0
    for name, duration_s, gap_s in parts:
        episodes.append(Episode(name, at_s + gap_s, at_s := at_s + gap_s + duration_s))
    spans = list(unbroken(episodes))
    assert sum(end - start for start, end in spans) == sum(each.duration_s for each in episodes)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
    for start_s, end_s in spans:
        first, *rest = (each for each in episodes if start_s <= each.start_s < end_s)
        assert all(each.name == first.name or each.duration_s <= INTERRUPTION_S for each in rest)


SPANS = st.lists(st.integers(0, 30), min_size=2, max_size=2).map(sorted).map(tuple)


@settings(derandomize=True, deadline=None)
@given(SPANS, st.lists(SPANS, max_size=4))
def test_outside_leaves_just_the_seconds_in_no_hole(span, holes):
    left = [second for part in outside(span, holes) for second in range(*part)]
    assert left == [s for s in range(*span) if not any(s in range(*hole) for hole in holes)]


def test_an_unsure_stretch_is_offered_until_its_command_is_run(tmp_path, home):
    # Two names for one sound leave every window of it in doubt.
    for seed, name in enumerate(("Piano", "Harp")):
        write(tmp_path / f"lessons/{name}/a.wav", piano(6, seed)[:, 0])
    json_lines("teach", tmp_path / "lessons")
    evening = write(tmp_path / "evening.wav", piano(42, seed=2)[:, 0])
    json_lines("run", "--input", evening, "--start", "2026-05-01T18:00", "--state-dir", home)
    result, rows = checked()
    (doubt,) = result["doubtful"]
    assert {doubt["activity"], doubt["runner_up"]} == {"Piano", "Harp"}
    assert doubt["duration_s"] >= 300 and " --since 2026-05-01T18:0" in doubt["command"]
    assert rows["Piano"]["with_last_days"] and rows["Piano"]["recall"] < 0.8
    json_lines(*shlex.split(doubt["command"])[1:])
    assert checked()[0]["doubtful"] == []
