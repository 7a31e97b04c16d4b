"""Teaching, discovery and forgetting through the commands, with no daemon running."""

import json
import shutil
import sqlite3
import stat

import numpy as np
import pytest

from domact_edge.adaptation.places import Arrangement
from domact_edge.models.bundle import STARTER
from rig import (
    assert_one_line_error,
    demo_sound,
    edge,
    from_direction,
    json_lines,
    other_weights,
    piano,
    write,
)

SCENES = ["absence", "working", "cooking", "vacuum_cleaner"]
CAFE = "Café ☕"


@pytest.fixture
def sounds(tmp_path):
    """A window of each scene, then one of the piano."""
    return write(
        tmp_path / "unheard.wav", np.vstack([demo_sound(*SCENES, seed=5), piano(1, seed=5)])
    )


@pytest.fixture
def lessons(tmp_path):
    write(tmp_path / "lessons" / CAFE / "a.wav", piano(6))
    write(tmp_path / "lessons" / "Vacuum Cleaner" / "a.wav", demo_sound(*["vacuum_cleaner"] * 3))
    return tmp_path / "lessons"


@pytest.fixture
def unlabelled(tmp_path):
    return write(tmp_path / "day.wav", np.vstack([demo_sound(*SCENES * 5), piano(5)]))


def heard(file, *options, key="activity"):
    return [window[key] for window in json_lines("classify", file, *options)]


def test_a_new_activity_is_learned_and_the_others_stay(lessons, sounds, home):
    assert CAFE not in heard(sounds) and not home.exists()
    taught = json_lines("teach", lessons)
    assert [(each["activity"], each["windows"]) for each in taught] == [
        (CAFE, 6),
        ("vacuum_cleaner", 3),
    ]
    before = (home / "home.sqlite").read_bytes()
    assert heard(sounds) == [*SCENES, CAFE]
    assert (home / "home.sqlite").read_bytes() == before
    assert not (home / "home.sqlite").stat().st_mode & stat.S_IRWXO
    backup = shutil.copytree(home, home.with_name("backup"))
    assert heard(sounds, "--state-dir", backup) == [*SCENES, CAFE]


def likelier_desk(file):
    return [max(["left desk", "right desk"], key=each.get) for each in heard(file, key="scores")]


def test_place_tells_apart_what_sound_cannot_also_with_channels_rotated(tmp_path):
    for name, degrees in (("left desk", 170), ("right desk", 20)):
        write(
            tmp_path / "lessons" / name / "a.wav",
            from_direction("working", degrees, 6, seed=degrees),
        )
    json_lines("teach", tmp_path / "lessons")
    unheard = np.vstack([from_direction("working", degrees, 2, seed=1) for degrees in (20, 170)])
    expected = ["right desk"] * 2 + ["left desk"] * 2
    assert likelier_desk(write(tmp_path / "a.wav", unheard)) == expected
    assert likelier_desk(write(tmp_path / "lost.wav", unheard * [1, 0, 1, 1])) == expected
    rotated = write(tmp_path / "rotated.wav", np.roll(np.vstack([unheard] * 2), 1, axis=1))
    assert likelier_desk(rotated)[-4:] == expected


def test_a_moved_array_is_noticed_and_sound_decides(tmp_path):
    for scene, degrees in (("working", 0), ("cooking", 100)):
        write(tmp_path / "lessons" / scene / "a.wav", from_direction(scene, degrees, 6))
    json_lines("teach", tmp_path / "lessons")
    assert not any(
        heard(write(tmp_path / "a.wav", from_direction("working", 0, 6, seed=2)), key="array_moved")
    )
    windows = json_lines(
        "classify", write(tmp_path / "b.wav", from_direction("working", 135, 6, seed=2))
    )
    assert windows[-1]["array_moved"]
    assert [window["activity"] for window in windows] == ["working"] * 6


def test_a_move_is_confirmed_by_two_misplaced_activities_and_not_by_one():
    def hear(heard, windows):
        """Its sound comes from the third activity's place."""
        scores, evidence = np.eye(3)[heard] * 0.997 + 0.001, np.full((4, 3), -5.0)
        evidence[0, 2] = 0
        for _ in range(windows):
            arrangement.weigh(scores, evidence)
            arrangement.judge_move(scores, evidence, [0, 1, 2])
        return arrangement.seems_moved, arrangement.moved

    arrangement = Arrangement()
    assert hear(0, 30) == (True, False)
    assert hear(1, 3) == (True, True)


def test_forgetting_erases_from_the_disk(lessons, sounds, home):
    untaught = heard(sounds, "--runtime", "onnx", key="scores")
    json_lines("teach", lessons)
    with sqlite3.connect(home / "home.sqlite") as db:
        (features,) = db.execute("SELECT features FROM examples WHERE lesson = 1").fetchone()
    secrets = CAFE.encode(), features[5_000:5_040]
    assert any(secret in (home / "home.sqlite").read_bytes() for secret in secrets)

    json_lines("forget", "--lesson", 2)
    assert [lesson["activity"] for lesson in json_lines("teach", "--list")] == [CAFE]
    json_lines("forget", "--activity", CAFE.lower())
    assert heard(sounds, "--runtime", "onnx", key="scores") == untaught
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert not any(secret in stored for secret in secrets)


def test_clusters_keep_their_ids_and_no_id_is_used_twice(unlabelled, sounds):
    first = json_lines("discover", unlabelled)
    ids = heard(sounds, key="cluster")
    assert len(set(ids)) == 5 and set(ids) <= {cluster["id"] for cluster in first}
    assert min(ids) > max(heard(sounds, key="model_cluster"))
    json_lines("discover", unlabelled, sounds, "--clusters", 5)
    assert heard(sounds, key="cluster") == ids
    json_lines("forget", "--everything")
    assert min(cluster["id"] for cluster in json_lines("discover", unlabelled)) > max(ids)


def test_a_named_cluster_is_a_taught_activity(unlabelled, sounds):
    json_lines("discover", unlabelled, "--clusters", 5)
    cluster = heard(sounds, key="cluster")[-1]
    json_lines("discover", "--name", cluster, "piano")
    assert heard(sounds) == [*SCENES, "piano"]
    assert heard(sounds, key="cluster_name") == [None] * 4 + ["piano"]
    json_lines("teach", "--undo")
    assert "piano" not in heard(sounds) + heard(sounds, key="cluster_name")


def test_a_new_bundle_carries_lessons_ids_and_names(lessons, unlabelled, sounds, tmp_path, home):
    json_lines("teach", lessons)
    json_lines("discover", unlabelled, "--clusters", 5)
    ids = heard(sounds, key="cluster")
    json_lines("discover", "--name", ids[1], "writing")
    new = other_weights(tmp_path / "new")

    for command in (["classify"], ["run", "--state-dir", home, "--input"], ["classify"]):
        lines = json_lines(*command, sounds, "--model", new)
        windows = [each for line in lines if "scores" in (each := line.get("payload", line))]
        assert [each["activity"] for each in windows] == ["absence", "writing", *SCENES[2:], CAFE]
        assert [each["cluster"] for each in windows] == ids
    (copy,) = home.glob("bundle*")
    assert (copy / "classifier.onnx").read_bytes() == (new / "classifier.onnx").read_bytes()


def test_a_home_keeps_its_bundle_if_the_new_one_has_other_features(lessons, sounds, tmp_path, home):
    json_lines("teach", lessons)
    new = shutil.copytree(STARTER, tmp_path / "new")
    manifest = json.loads((new / "manifest.json").read_text())
    manifest["features"]["scattering"]["averaging_samples"] *= 2
    (new / "manifest.json").write_text(json.dumps(manifest))
    lines = json_lines("run", "--input", sounds, "--state-dir", home, "--model", new)
    health = [line["payload"] for line in lines if line["topic"].endswith("/health")][-1]
    assert "other features" in health["notice"] and CAFE in health["notice"]


def test_mistakes_get_one_line_and_lose_nothing(lessons, home):
    assert_one_line_error(edge("teach", "--list"), "no home")
    assert_one_line_error(edge("teach", "--activity", "cooking"), "no daemon")
    assert_one_line_error(edge("teach", lessons / CAFE), "--activity")
    assert_one_line_error(edge("teach", lessons / CAFE, "--activity", "None"), "another name")
    assert_one_line_error(edge("discover"), "no home")
    json_lines("teach", lessons)
    assert_one_line_error(edge("discover"), "needs 10 windows")
    assert_one_line_error(edge("discover", "--name", 3, "piano"), "discover them first")
    assert_one_line_error(edge("forget"), "give one of")
    assert_one_line_error(edge("forget", "--last", "soon"), "20m")
