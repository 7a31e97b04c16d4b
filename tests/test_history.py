"""What the daemon published comes back from `history`, and is added up on `today`."""

import csv
import time
from datetime import datetime, timedelta

import numpy as np
import pytest
import typer

from domact_edge.cli import console
from domact_edge.control import requests
from domact_edge.core.episodes import ACTIVITY, SOUND, Episode
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from rig import assert_one_line_error, demo_sound, edge, json_lines, payloads, write
from stepped import MIDNIGHT_S, Stepped

MORNING = ["working"] * 5 + ["vacuum_cleaner"] * 5 + ["absence"] * 8


def heard(folder):
    """Each activity, with its start and end in seconds from midnight."""
    episodes = Home(folder).episodes.between()
    return [(e.name, round(e.start_s - MIDNIGHT_S), round(e.end_s - MIDNIGHT_S)) for e in episodes]


def idle(live, seconds):
    """Let time pass with no change in what is heard."""
    for _ in range(seconds // 10):
        live.clock.elapsed_s += 10
        live.step()
    return live


@pytest.mark.parametrize("hop_s", [4, 30])
def test_history_is_what_was_published_at_any_hop(home, tmp_path, hop_s):
    recording = write(tmp_path / "a.wav", demo_sound(*np.repeat(MORNING, 2), microphones=1))
    replay = "run", "--input", recording, "--start", "2026-05-04T08:00", "--hop", hop_s
    lines = json_lines(*replay, "--state-dir", home)
    ends = [each for each in payloads(lines, "event") if each["event_type"] == "activity_ended"]
    starts = dict.fromkeys(each["since"] for each in payloads(lines, "state") if each["since"])
    listed = json_lines("history")
    assert len(ends) >= 3
    for episode, end, start in zip(listed, ends, starts, strict=True):
        assert (episode["activity"], episode["duration_s"]) == (end["activity"], end["duration_s"])
        assert datetime.fromisoformat(episode["start"]) == datetime.fromisoformat(start)
    today = payloads(lines, "today")[-1]["activities"]
    for total in json_lines("history", "--daily"):
        assert today[total["activity"]]["minutes"] == round(total["duration_s"] / 60, 1)


def test_a_mute_and_a_crash_leave_gaps(home):
    sound = demo_sound(*["working"] * 3, microphones=1)
    live = Stepped(home).play(sound)
    live.ask(requests.Mute(True))
    idle(live, 60).ask(requests.Mute(False))
    live.play(sound).ask(requests.Sync())
    live.play(sound).crash()
    Stepped(home, start_epoch_s=MIDNIGHT_S + 600).play(sound).close()
    assert heard(home) == [("working", 0, 30), ("working", 90, 120), ("working", 600, 630)]


def test_a_forgotten_span_stays_out_of_an_episode_that_goes_on(home):
    live = idle(Stepped(home).play(demo_sound("working", microphones=1)), 590)
    live.ask(requests.Forget(Erasure(span=(MIDNIGHT_S + 100, MIDNIGHT_S + 200))))
    idle(live, 300).ask(requests.Forget(Erasure(span=(MIDNIGHT_S + 780, 1e12))))
    assert live.on("today")[-1]["activities"]["working"]["minutes"] == round(680 / 60, 1)
    idle(live, 100).close()
    assert heard(home) == [("working", 0, 100), ("working", 200, 780), ("working", 900, 1000)]


@pytest.mark.parametrize("keep_days", [30, 0])
def test_today_comes_every_five_minutes_and_closes_the_day(home, keep_days):
    live = Stepped(home, keep_days=keep_days, start_epoch_s=MIDNIGHT_S - 1_000)
    idle(live.play(demo_sound("working", microphones=1)), 2_000).close()
    told = [(each["date"], each["activities"]["working"]) for each in live.on("today")]
    assert len(told) <= 11
    yesterday, today = ([w for day, w in told if day == d] for d in ("2026-05-03", "2026-05-04"))
    assert (yesterday[-1]["minutes"], today[0]["minutes"], today[-1]["minutes"]) == (16.7, 0, 16.8)
    assert datetime.fromisoformat(today[0]["last"]).timestamp() == MIDNIGHT_S
    assert bool(heard(home)) == bool(keep_days)


def test_today_and_the_last_time_outlast_a_restart(home):
    Stepped(home).play(demo_sound(*["working"] * 6, microphones=1)).close()
    for later_s, minutes in ((3_600, 1), (3 * 86_400, 0)):
        (live := Stepped(home, start_epoch_s=MIDNIGHT_S + later_s)).close()
        working = live.on("today")[0]["activities"]["working"]
        assert working["minutes"] == minutes
        assert datetime.fromisoformat(working["last"]).timestamp() == MIDNIGHT_S + 60


def test_tables_and_csv_by_local_day(home, monkeypatch):
    stored, names = Home(home, writable=True), ['=HYPERLINK("x")', "a;@b", "-5, cold"]
    start_s = datetime.fromisoformat("2026-03-28T23:00+01:00").timestamp()
    stored.episodes.save(ACTIVITY, Episode("absence", start_s, start_s + 25 * 3600), 0)
    for name in names:
        stored.episodes.save(SOUND, Episode(name, start_s, start_s + 3), 0)
    stored.close()
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    assert edge("history", "--csv", "--since", "2026-03-29", "--until", "2026-03-29").stdout == (
        "start,end,duration_s,activity\n"
        "2026-03-29T00:00:00+01:00,2026-03-30T00:00:00+02:00,82800.0,absence\n"
    )
    days = [line.split()[:2] for line in edge("history", "--daily").stdout.splitlines()[1:]]
    assert days == [
        ["2026-03-28", "1:00:00"],
        ["2026-03-29", "23:00:00"],
        ["2026-03-30", "1:00:00"],
    ]
    rows = csv.DictReader(edge("history", "--sounds", "--csv").stdout.splitlines())
    assert {row["sound"] for row in rows} == {'\'=HYPERLINK("x")', "a;'@b", "'-5, cold"}
    assert_one_line_error(edge("history", "--since", "today", "--until", "2d"), "later than")


def test_times_as_people_type_them():
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    evening = midnight - timedelta(hours=5.5)
    since_s, until_s = console.range_of("Yesterday 18:30", "19:05")
    assert (since_s, until_s - since_s) == (evening.timestamp(), 35 * 60)
    since_s, until_s = console.range_of("2026-05-01 23:00", "1:00")
    assert until_s - since_s == 2 * 3600
    assert console.range_of("yesterday", "yesterday")[1] == midnight.timestamp()
    assert console.moment_of("2h ago").timestamp() == pytest.approx(time.time() - 7200, abs=60)
    assert 0 <= time.time() - console.moment_of("18:30").timestamp() <= 25 * 3600
    for text in ("", "18", "25:00", "soon", "9999-12-31", "99999999999d"):
        with pytest.raises(typer.BadParameter):
            console.end_of(text)
