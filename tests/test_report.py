"""The report, and the live view."""

import re
import time
from datetime import datetime
from html.parser import HTMLParser

import numpy as np
import pytest
from rich.console import Console

from domact_edge.adaptation.attribution import decided_by
from domact_edge.control import requests
from domact_edge.core.episodes import ACTIVITY, SOUND, Episode
from domact_edge.storage.home import Home
from domact_edge.views.live import render
from domact_edge.views.report import DETAILED_DAYS, render_report
from rig import assert_one_line_error, edge, json_lines, piano
from stepped import Stepped

HOSTILE = '"><img src=x>{{ 7 * 7 }}[red]'


@pytest.fixture(autouse=True)
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


def filled(folder, *episodes):
    home = Home(folder, writable=True)
    with home.db.transaction():
        for kind, name, *times in episodes:
            start_s, end_s = (datetime.fromisoformat(each).timestamp() for each in times)
            home.episodes.save(kind, Episode(name, start_s, end_s), 0)
    return home


def parsed(page):
    """Its tags with their attributes' names, and its texts."""
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.handle_data = lambda text: texts.append(text.strip())
    parser.feed(page)
    return tags, texts


def test_a_range_of_days_has_its_totals_sounds_episodes_and_check(home, tmp_path):
    filled(
        home,
        (ACTIVITY, "working", "2026-05-01T09:00", "2026-05-01T10:00"),
        (ACTIVITY, HOSTILE, "2026-05-02T23:00", "2026-05-03T00:45"),
        (SOUND, "doorbell", "2026-05-02T23:10:00", "2026-05-02T23:10:03"),
        (SOUND, HOSTILE, "2026-05-03T00:10", "2026-05-03T00:20"),
        (ACTIVITY, "eating", "2026-05-04T08:00", "2026-05-04T09:00"),
    ).close()
    out = tmp_path / "Days.HTML"
    json_lines("report", "--since", "2026-05-02", "--until", "2026-05-03", "--out", out)
    tags, texts = parsed(page := out.read_text())
    assert {"Sat 02 May 2026", "Sun 03 May 2026", "1.8", "1:00", "0:45", "23:10", "3 s"} <= {*texts}
    assert "01 May" not in page and "04 May" not in page
    assert HOSTILE in texts and not {"img", "script", "link", "src", "href"} & tags
    assert not re.search(r"url\(|@import|https?:", page)
    assert json_lines("check")[0]["advice"]["command"] in texts
    assert out.stat().st_mode & 0o077 == 0

    assert_one_line_error(edge("report", "--out", tmp_path / "a.csv"), "domact-edge history")
    assert_one_line_error(edge("report", "--since", "today", "--until", "2026-05-03"), "--since")
    assert not (tmp_path / "a.csv").exists()


def test_a_day_of_23_hours_is_drawn_by_the_clock_and_added_up_by_its_length(home):
    page = render_report(
        filled(home, (ACTIVITY, "absence", "2026-03-28T22:00", "2026-03-30T06:00"))
    )
    assert re.findall(r' d="(.*?)"', page) == ["M0 1H360", "M0 1H1440", "M1320 1H1440"]
    assert {"23:00", "31.0"} <= {*parsed(page)[1]}


def test_only_the_newest_days_list_their_episodes(home):
    days = [f"2026-05-{day:02d}" for day in range(1, DETAILED_DAYS + 3)]
    opened = filled(home, *((ACTIVITY, "eating", f"{day}T08:07", f"{day}T09:00") for day in days))
    texts = parsed(render_report(opened))[1]
    assert texts.count("08:07") == DETAILED_DAYS and texts.count("0:53") == len(days)
    assert "domact-edge history --since 2026-05-01 --until 2026-05-01" in texts
    assert "The history has nothing for these days." in parsed(render_report(opened, 0, 1))[1]


def test_the_last_step_that_changed_an_answer_decided_it():
    a, b, c = np.eye(3)
    assert decided_by(a[:2], a[:2], a, a) == "sound"
    assert decided_by(a, b, b, b) == "sound_model"
    assert decided_by(a[:2], b[:2], c, c) == "lesson"
    assert decided_by(a, a, b, a) == "place"


def test_the_live_view_has_the_sounds_and_the_last_answers_newest_first():
    answers = [
        ("cooking", "sound"),
        ("cooking", "place"),
        ("cooking", "place"),
        (HOSTILE, "lesson"),
    ]
    start_s = datetime(2026, 5, 1, 18, 0, 10).timestamp()
    recent = [
        {"epoch_s": start_s + 10 * n, "activity": name, "confidence": 0.9, "decided_by": cause}
        for n, (name, cause) in enumerate(answers)
    ]
    console = Console(width=100, record=True)
    sounds = {"tv": True, "water": False, HOSTILE: True}
    console.print(render({"level_dbfs": -40, "sounds": sounds, "recent": recent}))
    lines = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert f"sounds tv, {HOSTILE}" in lines
    assert lines[-2:] == [
        f"18:00:30 {HOSTILE} 1 90% a lesson",
        "18:00:00 cooking 3 90% the place (2), the sound (1)",
    ]


def test_a_daemon_tells_watch_that_a_lesson_decided(home):
    stepped = Stepped(home).play(piano(1)[:, :1])
    stepped.ask(requests.TeachRecent("Piano", 1, None))
    recent = stepped.play(piano(1, seed=1)[:, :1]).handlers.snapshot()["recent"]
    stepped.close()
    assert [each["decided_by"] for each in recent] == ["sound", "lesson"]
    assert recent[1]["activity"] == "Piano"
