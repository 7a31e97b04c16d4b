"""Homes that earlier releases wrote, and homes with damaged bytes.

`homes/1` was written by commit 7fac294 from synthetic sound, with a small bundle trained on the
demo's scenes. `homes/1.json` has what that commit listed and answered.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from domact_edge.audio.sources import Heard
from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from domact_edge.views.report import render_report
from rig import demo_sound, from_direction, json_lines, payloads, piano, write

HOMES = Path(__file__).parent / "homes"
RELEASED = json.loads((HOMES / "1.json").read_text())
KILLED_AT_A_STATEMENT = """
import itertools, os, pathlib, sys
from domact_edge.storage.database import Database
from domact_edge.storage.home import Home
counter, run = itertools.count(), Database.run
def run_or_die(db, statement, *values):
    if next(counter) == int(sys.argv[2]):
        os._exit(9)
    # With no cache, each change goes to the file at once.
    return run(db, statement.replace("cache_size = -256", "cache_size = 1"), *values)
Database.run = run_or_die
Home(pathlib.Path(sys.argv[1]), writable=True)
"""


@pytest.fixture
def released(home):
    return shutil.copytree(HOMES / "1", home)


def lessons_of(home):
    return Client(home).ask(requests.ListLessons()).details["lessons"]


def test_a_released_home_opens_whole_and_gives_the_same_answers(released, tmp_path):
    places = ("working", 20), ("vacuum_cleaner", 250), ("cooking", 150)
    sounds = [demo_sound("absence", seed=5), piano(1, seed=5)]
    sounds += [from_direction(scene, degrees, 1, seed=5) for scene, degrees in places]
    unheard = write(tmp_path / "unheard.wav", np.vstack(sounds))
    for migrated in (False, True):
        assert lessons_of(released) == RELEASED["lessons"]
        assert json_lines("discover", "--list") == RELEASED["clusters"]
        for window, then in zip(json_lines("classify", unheard), RELEASED["windows"], strict=True):
            assert window.pop("scores") == pytest.approx(then["scores"], abs=0.02)
            assert all(window[key] == value for key, value in then.items() if key != "scores")
        learner = Client(released).read()
        assert len(learner.home.journal.sample(learner.bundle.id)) == 20
        unchanged = (released / "home.sqlite").read_bytes() == (
            HOMES / "1/home.sqlite"
        ).read_bytes()
        assert unchanged != migrated
        json_lines("mute", "--off")

    with closing(sqlite3.connect(f"file:{HOMES}/1/home.sqlite?immutable=1", uri=True)) as db:
        (node,) = db.execute("SELECT value FROM notes WHERE key = 'node_id'").fetchone()
    lines = json_lines("run", "--input", unheard, "--state-dir", released)
    assert lines[0]["topic"] == f"domact/{json.loads(node)}/status"
    assert payloads(lines, "health")[-1]["notice"] is None
    assert json_lines("discover", "--clusters", 8)[-1]["id"] > 103
    assert json_lines("model", "revert")[0]["bundle"].startswith("starter")
    assert [each["activity"] for each in json_lines("classify", unheard)][1:3] == [
        "Piano",
        "Desk ☕",
    ]


def test_a_migration_that_is_killed_loses_nothing(home):
    for statements in range(10, 100, 4):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(HOMES / "1", home)
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_AT_A_STATEMENT, home, str(statements)]
        )
        with closing(Home(home, writable=True)) as reopened:
            assert reopened.notice is None and len([*reopened.journal.spans()]) == 20
        assert lessons_of(home) == RELEASED["lessons"]
        if killed.returncode == 0:
            break
    assert 30 < statements < 98


def test_a_released_journal_at_a_long_hop_keeps_its_hours(released):
    with closing(sqlite3.connect(released / "home.sqlite")) as db, db:
        db.execute("UPDATE journal SET age_s = 60 * id + 9000 * (id > 10)")
    assert {duration_s for _, duration_s, _ in Home(released).journal.spans()} == {60}


def test_names_that_were_two_in_a_released_home_stay_two(released):
    with closing(sqlite3.connect(released / "home.sqlite")) as db, db:
        for old, new in (("Piano", "Desk work"), ("Desk ☕", "Deskwork")):
            db.execute("UPDATE lessons SET activity = ? WHERE activity = ?", [new, old])
    json_lines("forget", "--activity", "deskwork")
    assert [each["id"] for each in lessons_of(released)] == [1, 3, 4]


@pytest.mark.parametrize("migrated", [False, True])
def test_a_zeroed_sector_anywhere_gives_no_traceback(home, tmp_path, migrated):
    whole = shutil.copytree(HOMES / "1", tmp_path / "whole")
    if migrated:
        Home(whole, writable=True).close()
    content, sound = (whole / "home.sqlite").read_bytes(), Heard(piano(1).T.astype("f4"))
    with closing(Home(whole)) as original:
        centre = content.index(original.clusters.all()[0].centre.tobytes())
    in_its_row = [centre + 100, content.index(b'"likeliest_activity"', centre) - 400]
    for start in (
        *in_its_row,
        *np.random.default_rng(0).integers(len(content) // 512, size=25) * 512,
    ):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(whole, home)
        (home / "home.sqlite").write_bytes(content[:start] + bytes(512) + content[start + 512 :])
        client = Client(home)
        render_report(client.read().home)
        client.read().listener().read(sound)
        if start in in_its_row:
            assert lessons_of(home) == RELEASED["lessons"]
            assert client.read().fit().cluster_names[100] == "Supper"
        client.ask(requests.Forget(Erasure(everything=True)))
        client.writer.home.close()
        assert lessons_of(home) == []


def test_lessons_are_rescued_from_their_windows_when_their_own_page_is_lost(released):
    with closing(Home(released, writable=True)) as home:
        (page,) = home.db.column("SELECT rootpage FROM sqlite_master WHERE name = 'lessons'")
    with (released / "home.sqlite").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(512))
    saved = [(each["activity"], each["windows"]) for each in lessons_of(released)]
    assert saved == [("Piano", 3), ("Desk ☕", 3), ("Robot vacuum", 3)]


def test_a_newer_home_is_refused(released):
    with closing(sqlite3.connect(released / "home.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(DomactError, match="newer domact"):
        Home(released, writable=True)
