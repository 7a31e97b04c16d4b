"""Kills, damaged homes, bad disks and a clock that jumps."""

import json
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from domact_edge.daemon.pending_events import PendingEnds
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from rig import (
    House,
    demo_sound,
    edge,
    json_lines,
    other_weights,
    payloads,
    piano,
    wait_until,
    write,
)

TEACHES_FOR_EVER = """
import itertools, pathlib, sys
from domact_edge.control.handlers import Handlers
from domact_edge.models.bundle import Bundle
from domact_edge.models.reference import reference_sound
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home

learner = Learner(Home(pathlib.Path(sys.argv[1]), writable=True))
example = learner.analyser(reference_sound()).features.compact().pack()
for bundle in itertools.cycle([Bundle(pathlib.Path(sys.argv[2])), Bundle()]):
    reply = Handlers(learner).teaching.learn("hum", "folder", [example] * 3, None)
    print(reply.details["lesson"], flush=True)
    learner.switch(bundle)
"""


@pytest.fixture
def taught(tmp_path, home):
    """A recording of what the home was taught."""
    write(tmp_path / "lessons/piano/a.wav", piano(4))
    json_lines("teach", tmp_path / "lessons")
    return write(tmp_path / "unheard.wav", piano(2, seed=3))


def replay(recording, home, **options):
    return json_lines("run", "--input", recording, "--state-dir", home, **options)


def test_a_kill_at_any_moment_loses_no_lesson(home, tmp_path):
    command = [sys.executable, "-c", TEACHES_FOR_EVER, home, other_weights(tmp_path / "new")]
    confirmed = set()
    for pause_s in np.random.default_rng(0).uniform(0, 0.25, 8):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            confirmed.add(int(process.stdout.readline()))
            time.sleep(pause_s)
            process.kill()
            confirmed |= set(map(int, process.stdout))
        reopened = Learner(Home(home))
        lessons = {lesson.id: len(lesson.examples) for lesson in reopened.home.lessons.all()}
        assert reopened.notice() is None and confirmed <= set(lessons)
        assert set(lessons.values()) == {3}


def test_an_activity_that_a_crash_left_open_is_ended_once(quick_house):
    house, heard = quick_house, quick_house.heard
    wait_until(lambda: heard.events("activity_started"))
    house.process.kill()
    wait_until(lambda: heard.on("status") == ["online", "offline"] and house.device.is_free())

    house.start()
    wait_until(lambda: heard.events("activity_started"))
    first = heard.on("event")[0]
    assert (first["event_type"], first["activity"], first["reason"]) == (
        "activity_ended",
        "working",
        "fault",
    )
    house.process.terminate()
    house.process.wait()
    wait_until(lambda: "offline" in heard.on("status"))
    house.start()
    wait_until(lambda: heard.events("activity_started"))
    assert not heard.events("activity_ended")


def test_a_delivered_end_of_a_sound_is_saved_with_the_next_write(home):
    with closing(Home(home, writable=True)) as opened:
        ends = PendingEnds(opened.state)
        ends.start("sound", "talk", 0)
        ends.start("sound", "tv", 0)
        ended = ends.end("sound", "talk", {"duration_s": 5})
        ends.follow(delivered=True)
        assert PendingEnds(opened.state).left_over()[0][1]["id"] == ended
        ends.write()
        assert [end["sound"] for _, end in PendingEnds(opened.state).left_over()] == ["tv"]


def test_a_sound_that_starts_in_an_outage_is_saved_once_it_gets_out(home, monkeypatch):
    monkeypatch.setattr("domact_edge.daemon.pending_events.OUTAGE_S", 0)
    with closing(Home(home, writable=True)) as opened:
        ends = PendingEnds(opened.state)
        ends.follow(delivered=False)
        ends.start("sound", "talk", 0)
        ends.follow(delivered=False)
        assert not opened.state.pending_ends
        ends.follow(delivered=True)
        assert [each.activity for each in opened.state.pending_ends] == ["talk"]


def test_an_end_that_the_broker_missed_is_sent_by_the_next_run(quick_house, mosquitto):
    house = quick_house
    wait_until(lambda: house.heard.events("activity_started"))
    mosquitto.stop()
    wait_until(lambda: "broker at" in house.process.log.read_text())
    house.process.terminate()
    house.process.wait()
    house.heard = mosquitto.start().subscribe()
    house.start()
    assert wait_until(lambda: house.heard.events("activity_ended"))[0]["reason"] == "shutdown"


def test_occupancy_is_held_across_a_restart(home, tmp_path):
    def occupied(scene, start):
        recording = write(tmp_path / "a.wav", demo_sound(scene))
        lines = json_lines("run", "--input", recording, "--state-dir", home, "--start", start)
        return payloads(lines, "state")[0]["occupied"]

    assert occupied("working", "2026-05-01T08:00") and occupied("absence", "2026-05-01T08:05")
    assert occupied("absence", "2026-05-01T08:15") is False


def test_a_home_that_is_no_database_is_set_aside_and_starts_muted(taught, home):
    for number in (1, 2):
        (home / "home.sqlite").write_bytes(junk := b"perhaps worth saving %d" % number * 99)
        health = payloads(replay(taught, home), "health")[-1]
        assert health["microphone"] == "muted" and "unreadable" in health["reason"]
        assert f"home.damaged-{number}.sqlite" in health["notice"]
    assert (home / "home.damaged-2.sqlite").read_bytes() == junk
    assert b"saving 1" in (home / "home.damaged-1.sqlite").read_bytes()
    json_lines("mute", "--off")
    assert payloads(replay(taught, home), "window")
    json_lines("forget", "--everything")
    assert not [*home.glob("home.damaged*")]


def test_lessons_and_the_nodes_id_are_saved_from_a_damaged_journal(taught, home):
    topic = replay(taught, home)[0]["topic"]
    with closing(sqlite3.connect(home / "home.sqlite")) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'journal'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with (home / "home.sqlite").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert "damaged" in edge("doctor", "--mqtt", "off", "--device", "none").stdout

    lines = replay(taught, home)
    assert lines[0]["topic"] == topic and payloads(lines, "window")[0]["activity"] == "piano"
    assert "saved from it: 1" in payloads(lines, "health")[-1]["notice"]


def no_file_may_grow():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize("new", [False, True])
def test_on_a_full_disk_it_goes_on_and_says_so(taught, home, new):
    folder = home / "new" if new else home
    recording = write(taught, np.tile(piano(2, seed=3)[:, :1], (17, 1)))  # past the first write
    lines = replay(recording, folder, preexec_fn=no_file_may_grow)
    assert len(payloads(lines, "window")) == 34
    assert "cannot write the home" in payloads(lines, "health")[-1]["notice"]
    assert [lesson["windows"] for lesson in json_lines("teach", "--list")] == [4]


def test_on_a_read_only_disk_it_goes_on_and_says_so(taught, home, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("a mount namespace is not allowed here")
    script = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    run = [sys.executable, "-m", "domact_edge", "run", "--input", taught, "--state-dir", home]
    run += ["--json", "--model", other_weights(tmp_path / "new")]
    output = subprocess.check_output([*private, "sh", "-c", script, home, *run])
    lines = [json.loads(line) for line in output.splitlines()]
    assert [window["activity"] for window in payloads(lines, "window")] == ["piano"] * 2
    assert "cannot write the home" in payloads(lines, "health")[-1]["notice"]


def test_a_step_of_the_calendar_changes_no_duration(microphone, mosquitto, daemon, tmp_path, home):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("libfaketime is not installed")
    (offset := tmp_path / "offset").write_text("+0d")
    device = microphone(demo_sound("working"))
    device.environment |= {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    started_s, house = time.monotonic(), House(device, mosquitto, daemon)
    for step in ("+0d", "+40d", "-1d"):
        (tmp_path / "next").write_text(step)
        (tmp_path / "next").replace(offset)
        house.wait_windows(2)
    house.process.terminate()
    house.process.wait()
    (end,) = wait_until(lambda: house.heard.events("activity_ended"))
    assert 0 < end["duration_s"] < time.monotonic() - started_s + 10
    assert len({window["time"][:10] for window in house.heard.on("window")}) >= 3
    assert [*Home(home).journal.spans()]
