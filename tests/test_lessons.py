"""What was taught stays, stays right, and is undone whole."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import av
import numpy as np
import pytest
import soxr

from domact_edge.audio.sources import Heard, Opened
from domact_edge.control import requests
from domact_edge.features.signature import Compass
from domact_edge.models.bundle import STARTER, Bundle
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.erasing import erase_folder
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from rig import (
    BIN,
    SQUARE_MM,
    demo_sound,
    edge,
    from_direction,
    json_lines,
    other_weights,
    payloads,
    piano,
    write,
)
from stepped import Stepped, discovered


@pytest.fixture
def lessons(tmp_path):
    write(tmp_path / "lessons/piano/a.wav", piano(3))
    return tmp_path / "lessons"


def taught(live, name, sound, **options):
    live.ask(requests.StartLesson(name, 5, **options))
    return live.play(sound).ask(requests.StopLesson())


def test_the_users_own_files_in_a_home_are_never_deleted(home, lessons, tmp_path):
    for folder in ("bundle", "bundle-mine", "bundle-0123456789ab", "offered-bundle", "engines/a"):
        shutil.copytree(STARTER, home / folder)
    write(home / "recordings/piano/mine.wav", piano(1))
    (home / "home.sqlite.txt").touch()
    own = set(home.rglob("*"))
    json_lines("teach", lessons)
    json_lines("model", "use", other_weights(tmp_path / "new"), "--force")
    assert "did not make" in json_lines("forget", "--everything")[0]["message"]
    erase_folder(home)
    assert set(home.rglob("*")) == own


def test_the_service_changes_no_folders_mode(home, monkeypatch):
    """Its sandbox refuses that in a home, whose folders have the set-group bit."""
    chmod, umask = Path.chmod, os.umask(0o007)
    monkeypatch.setattr(
        Path,
        "chmod",
        lambda path, mode: chmod(path, mode) if path.is_file() else pytest.fail(f"chmod {path}"),
    )
    try:
        assert Stepped(home).home.state.bundles.current
    finally:
        os.umask(umask)


def test_an_undo_after_an_empty_lesson_spares_the_one_before(home):
    live = Stepped(home)
    taught(live, "piano", piano(2))
    before = live.lessons()
    live.ask(requests.StartLesson("piano", 2, occupied=False))
    assert "learned nothing" in live.ask(requests.StopLesson()).message
    assert live.lessons() == before
    assert "taught nothing" in live.ask(requests.Undo()).message
    assert live.lessons() == before and before[0]["occupied"]


def test_an_undo_takes_back_a_whole_folder_and_its_unoccupied(lessons):
    json_lines("teach", lessons)
    write(lessons / "flute/a.wav", piano(1, seed=2))
    json_lines("teach", lessons, "--unoccupied")
    assert "flute, piano" in json_lines("teach", "--undo")[0]["message"]
    assert [(each["id"], each["occupied"]) for each in json_lines("teach", "--list")] == [(1, True)]


def test_a_kill_early_in_a_lesson_leaves_no_activity(home):
    live = Stepped(home)
    live.ask(requests.StartLesson("piano", 2))
    live.crash()
    assert "piano" not in Stepped(home).play(piano(1)).on("window")[0]["scores"]


def test_a_named_clusters_lesson_outlives_its_history_but_not_its_name(home):
    live = Stepped(home).play(np.vstack([demo_sound(*["absence"] * 6), piano(7)]))
    live.ask(requests.Sync())
    live.ask(discovered(live.learner, 2))
    cluster = live.play(piano(1, seed=4)).on("window")[-1]["cluster"]
    live.ask(requests.NameCluster(cluster, "piano"))
    (before,) = live.lessons()
    live.ask(requests.Forget(Erasure(span=(0, 1e12))))
    assert live.lessons() == [before] and before["windows"] > 0
    live.ask(requests.Undo())
    assert live.home.db.rows("SELECT id FROM examples") == []


def stored_directions(home):
    compass, store = Compass(SQUARE_MM), Home(home)
    return [
        np.median([compass(store.examples.features(id_).signature) for id_ in lesson.examples])
        for lesson in store.lessons.all()
    ]


@pytest.mark.parametrize("degrees", [110, 200])
@pytest.mark.parametrize("scene", ["working", "cooking"])
@pytest.mark.parametrize("kind", ["live", "recent", "recent after a restart"])
def test_a_second_place_is_not_taken_for_rotated_channels(home, degrees, scene, kind):
    live = Stepped(home)
    taught(live, "typing", from_direction("working", 20, 4))
    second = from_direction(scene, degrees, 8, seed=1)
    if kind == "live":
        taught(live.play(second), "other desk", second)
    else:
        live.step(Opened(4) if "restart" in kind else None)
        live.play(second).ask(requests.TeachRecent("other desk", 80 / 60))
    assert stored_directions(home) == pytest.approx([20, degrees], abs=5)
    live.play(from_direction(scene, degrees, 1, seed=2))
    assert live.on("window")[-1]["activity"] == "other desk"


def test_nor_is_it_in_a_folder(home, tmp_path):
    for degrees in (20, 110):
        folder = write(tmp_path / f"{degrees}/a.wav", from_direction("working", degrees, 8)).parent
        json_lines("teach", folder, "--activity", f"at {degrees}")
    assert stored_directions(home) == pytest.approx([20, 110], abs=5)


def test_a_lesson_heard_through_truly_rotated_channels_is_stored_at_its_place(home):
    live = Stepped(home)
    taught(live, "typing", from_direction("working", 20, 4))
    live.step(Opened(4))
    live.play(np.roll(from_direction("working", 20, 7, seed=1), 1, axis=1))
    taught(live, "frying", np.roll(from_direction("cooking", 150, 3), 1, axis=1))
    assert stored_directions(home) == pytest.approx([20, 150], abs=5)


def test_only_model_use_changes_the_homes_bundle(home, lessons, tmp_path):
    new = other_weights(tmp_path / "new")
    json_lines("model", "use", new)
    json_lines("report", "--model", "starter", "--out", tmp_path / "report.html")
    json_lines("teach", lessons, "--model", "starter")
    json_lines("run", "--input", lessons / "piano/a.wav", "--state-dir", home, "--model", "starter")
    assert json_lines("model")[0]["bundle"] == Bundle(new).id


def test_two_switches_at_once_each_install_their_own_bundle(tmp_path):
    bundles = [other_weights(tmp_path / "new"), STARTER]
    command = [BIN / "domact-edge", "model", "use", "--force"]
    switches = [subprocess.Popen([*command, each], stdout=-1, text=True) for each in bundles]
    for switch, bundle in zip(switches, bundles, strict=True):
        assert f"now running {Bundle(bundle).id}" in switch.communicate()[0]


def test_muting_listing_and_forgetting_need_no_model(lessons, tmp_path):
    json_lines("teach", lessons)
    for command in (
        ["mute"],
        ["teach", "--list"],
        ["report", "--out", tmp_path / "a.html"],
        ["forget", "--activity", "piano"],
    ):
        assert json_lines(*command, "--model", tmp_path / "missing")


def test_listening_and_muting_go_on_while_a_bundle_loads(home, monkeypatch):
    live, loaded, load = Stepped(home), threading.Event(), Learner._load
    monkeypatch.setattr(Learner, "_load", lambda *both: loaded.wait(60) and load(*both))
    replies, daemon = [], live.daemon
    daemon.dispatcher.submit(requests.UseBundle(str(STARTER)), replies.append)
    daemon.step(None)
    daemon.step(Heard(demo_sound("working").T))
    daemon.dispatcher.submit(requests.Mute(True), replies.append)
    daemon.step(None)
    assert [reply.message for reply in replies] == ["muted"] and live.on("window")
    loaded.set()
    live.step()
    assert "now running" in replies[-1].message


def test_a_lesson_always_has_time_for_a_window(home, tmp_path):
    slow = Stepped(home, hop_s=60)
    for too_short in (requests.StartLesson("a", 0.5), requests.StartRecording("a", 0.5)):
        assert "at least 1 minute" in slow.ask(too_short, ok=False).message
    live = Stepped(tmp_path / "other")
    live.clock.elapsed_s = 3  # the first whole window of this lesson ends 17 s later
    live.ask(requests.StartLesson("a", 0.25))
    live.clock.elapsed_s = 19
    live.step()
    live.clock.elapsed_s = 10
    assert live.play(piano(1)).on("result")[-1]["windows"] == 1


def encode(path, codec, sound, rate):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout="mono")
        samples = soxr.resample(sound[:, 0], 16_000, rate).astype("f4")[None]
        frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode()])


def test_phones_memos_and_linked_folders_are_read_and_the_rest_is_named(tmp_path):
    lessons, sound = (
        tmp_path / "lessons",
        10 * demo_sound("working", "working", "absence")[:340_000],
    )
    memos = [("a.M4A", "aac"), ("b.m4a", "alac"), ("c.aac", "aac"), ("d.webm", "libopus")]
    for name, codec in [*memos, ("e.3gp", "aac"), ("f.caf", "alac")]:
        encode(tmp_path / "elsewhere" / name, codec, sound, 48_000)
    assert {each["activity"] for each in json_lines("classify", tmp_path / "elsewhere")} == {
        "working"
    }
    write(lessons / "Dish washing/a.wav", piano(1))
    write(lessons / "WatchingTV/a.wav", piano(1))
    (lessons / "working").symlink_to(tmp_path / "elsewhere")
    (lessons / "WatchingTV/round").symlink_to(lessons)
    (lessons / "WatchingTV/notes.txt").touch()
    (lessons / "WatchingTV/broken.m4a").write_text("not sound")
    (lessons / "nothing").mkdir()

    result = edge("teach", lessons)
    for name in ("round", "notes.txt", "broken.m4a", "nothing"):
        assert name in result.stderr
    assert len(result.stderr.splitlines()) == 4
    learned = {each["activity"]: each["windows"] for each in json_lines("teach", "--list")}
    assert learned == {"dishwashing": 1, "watching_tv": 1, "working": 12}


def test_a_name_outside_the_locales_encoding_is_printed(home, tmp_path, monkeypatch):
    recording = write(tmp_path / "a/a.wav", piano(2))
    json_lines("teach", recording.parent, "--activity", "Małgosia")
    monkeypatch.setenv("PYTHONIOENCODING", "iso-8859-1")
    for command in (["teach", "--list"], ["run", "--input", recording, "--state-dir", home]):
        result = edge(*command)
        assert result.returncode == 0 and r"Ma\u0142gosia" in result.stdout
    assert payloads(json_lines("run", "--input", recording, "--state-dir", home), "event")
