"""Saying what the past was, and putting names right."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest

from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.names import similar_name
from domact_edge.daemon.dispatcher import Command
from domact_edge.models.bundle import Bundle
from domact_edge.storage.bundles import staged
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from rig import (
    BIN,
    assert_one_line_error,
    demo_sound,
    edge,
    json_lines,
    other_weights,
    piano,
    write,
)
from stepped import MIDNIGHT_S, Stepped, discovered, stored_bytes

PIANO_S = MIDNIGHT_S + 60, MIDNIGHT_S + 140


def mono(*scenes, seed=1):
    return demo_sound(*scenes, microphones=1, seed=seed)


def an_evening(home):
    """A minute of typing, 80 s of a piano that nobody has taught, and a vacuum cleaner."""
    sounds = mono(*["working"] * 6), piano(8)[:, :1], mono(*["vacuum_cleaner"] * 4)
    return Stepped(home).play(np.vstack(sounds))


def history(home):
    return list(Home(home).episodes.between())


def answers(live):
    """What it makes of another piano, and of other typing."""
    live.play(np.vstack([piano(1, seed=7)[:, :1], mono("working", seed=7)]))
    return [each["activity"] for each in live.on("window")[-2:]]


def switch(live, bundle):
    with staged(live.home.folder, bundle) as copy:
        live.ask(requests.UseBundle(str(copy.relative_to(live.home.folder))))


def test_a_span_is_taught_with_no_daemon_and_undone(home, tmp_path):
    an_evening(home).close()
    before, unheard = json_lines("history"), write(tmp_path / "a.wav", piano(1, seed=7)[:, :1])
    span = "--since", "2026-05-04 0:01", "--until", "0:02:20"
    (reply,) = json_lines("teach", "--activity", "Piano", *span)
    assert (reply["windows"], reply["corrected_s"], reply["occupied"]) == (8, 80, True)
    assert json_lines("classify", unheard)[0]["activity"] == "Piano"
    assert "0:01:20  Piano (corrected)" in edge("history").stdout
    json_lines("teach", "--undo")
    assert json_lines("history") == before and b"Piano" not in stored_bytes(home)
    assert_one_line_error(edge("teach", "--activity", "Piano", "--last", "2h"), "heard nothing")


def test_the_last_minutes_reach_past_a_restart(home):
    Stepped(home).play(piano(3)[:, :1]).close()
    live = Stepped(home, start_epoch_s=MIDNIGHT_S + 60).play(piano(3, seed=1)[:, :1])
    assert live.ask(requests.TeachRecent("Piano", 80 / 60)).details["windows"] == 5
    corrected = [(e.start_s - MIDNIGHT_S, e.duration_s) for e in history(home) if e.name == "Piano"]
    assert corrected == [(10, 20), (60, 30)]
    assert live.on("today")[-1]["activities"]["Piano"]["minutes"] == 0.8


@pytest.mark.parametrize("taught", ["before", "after"])
def test_such_a_lesson_survives_a_change_of_bundle(home, tmp_path, taught):
    an_evening(home).close()
    live, other = Stepped(home, start_epoch_s=MIDNIGHT_S + 900), other_weights(tmp_path / "other")
    if taught == "after":
        switch(live, Bundle(other))
    assert live.ask(requests.TeachSpan("Piano", *PIANO_S)).details["windows"] == 8
    live.ask(requests.Forget(Erasure(span=(0, 1e12))))  # as retention does in the end
    assert not history(home) and not live.home.db.rows("SELECT 1 FROM anchors WHERE epoch_s")
    switch(live, Bundle(other))
    assert answers(live) == ["Piano", "working"]
    switch(live, Bundle())
    assert answers(live) == ["Piano", "working"]


def test_a_new_sound_late_in_the_day_still_keeps_an_example(home):
    live = Stepped(home)
    live.room.history._choice._turns.update(dict.fromkeys(range(9), 1_000))
    live.play(np.vstack([mono(*["working"] * 3), piano(6)[:, :1]])).ask(requests.Sync())
    kept = live.home.db.column("SELECT epoch_s - ? FROM examples", MIDNIGHT_S)
    assert any(each > 30 for each in kept) and len(kept) <= 4


def test_renaming_and_merging_reach_everything_and_are_undone(home):
    live = an_evening(home)
    live.ask(requests.TeachSpan("Zither", *PIANO_S, False))
    live.ask(requests.StartRecording("Zither", 0.25))
    live.play(piano(8, seed=2)[:, :1]).ask(requests.Sync())
    live.ask(discovered(live.learner, 3))
    assert live.on("state")[-1]["activity"] == "Zither"
    before, lessons = history(home), live.lessons()

    assert "not count as occupied" in live.ask(requests.Rename("zither", "Piano")).message
    live.ask(requests.Sync())
    assert history(home) == [e._replace(name=e.name.replace("Zither", "Piano")) for e in before]
    assert [*live.home.recordings.activities()] == ["Piano"]
    assert "Zither" not in str([live.on(topic)[-1] for topic in ("state", "today", "teaching")])
    assert "Zither" not in str(live.ask(requests.ListClusters()).details)
    assert "--merge" in live.ask(requests.Rename("piano", "Working"), ok=False).message
    live.ask(requests.Rename("piano", "Working", merge=True))
    assert [(each["activity"], each["occupied"]) for each in live.lessons()] == [("working", True)]
    assert "Piano" not in {each.name for each in history(home)}

    for _ in range(2):
        live.ask(requests.Undo())
    assert (history(home), live.lessons()) == (before, lessons)
    assert answers(live) == ["Zither", "working"]
    live.ask(requests.Rename("zither", "Piano"))
    live.ask(requests.Forget(Erasure("piano")))
    live.close()
    assert b"Zither" not in stored_bytes(home) and b"Piano" not in stored_bytes(home)


def test_occupied_is_changed_without_a_lesson(home):
    live = Stepped(home)
    live.ask(requests.Mark("Vacuum cleaner", False))
    live.play(mono(*["vacuum_cleaner"] * 3))
    assert live.on("state")[-1]["activity"] == "vacuum_cleaner" and not live.lessons()
    assert live.on("state")[-1]["occupied"] is False
    live.ask(requests.Undo())
    assert live.play(mono("vacuum_cleaner")).on("state")[-1]["occupied"]
    assert "own activities" in live.ask(requests.Rename("cooking", "baking"), ok=False).message


def test_which_names_are_close():
    known = [*ACTIVITIES, "Piano 1"]
    close = {
        "cookign": "cooking",
        "TV": "watching_tv",
        "vacuum": "vacuum_cleaner",
        "otehr": "other",
    }
    assert {text: similar_name(text, known) for text in close} == close
    for text in ("Cooking", "Robot vacuum", "Piano 2", "washing", "walking", "reading", "eat ☕"):
        assert similar_name(text, known) is None


def test_a_close_name_is_asked_about(home, tmp_path):
    lesson = "teach", write(tmp_path / "a/a.wav", piano(1)).parent, "--activity", "cookign"
    assert_one_line_error(edge(*lesson, stdin=subprocess.DEVNULL), "did you mean cooking", "--new")
    assert not home.exists()
    keyboard, terminal = pty.openpty()
    for typed in (b"\n", b"n\ny\n"):
        os.write(keyboard, typed)
        subprocess.run([BIN / "domact-edge", *lesson], stdin=terminal, check=True)
    json_lines(*lesson[:-1], "TV", "--new")
    lessons = Client(home).ask(requests.ListLessons()).details["lessons"]
    assert [each["activity"] for each in lessons] == ["cooking", "cookign", "TV"]


def test_over_mqtt_a_close_name_is_confirmed_by_asking_again(home):
    live = Stepped(home)
    for payload in ("TV", "TV", json.dumps({"activity": "cookign", "new": True})):
        live.daemon.dispatcher.submit(Command("teach", payload.encode()))
        live.step()
    results = [each for each in live.on("result") if each["command"] == "teach"]
    assert [each["ok"] for each in results] == [False, True, True]
    assert "watching_tv" in results[0]["message"]
