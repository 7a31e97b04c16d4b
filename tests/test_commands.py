import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
import soxr

from domact_edge.audio.demo import SCENES
from domact_edge.models.bundle import STARTER
from rig import assert_one_line_error, demo_sound, edge, json_lines, payloads, write


@pytest.fixture
def typing(tmp_path):
    return write(tmp_path / "typing.wav", demo_sound("working", "working"))


def test_the_demo_is_heard_as_what_it_imitates():
    events = payloads(json_lines("run", "--demo"), "event")
    started = [event["activity"] for event in events if event["event_type"] == "activity_started"]
    assert started == [*SCENES, "absence"]
    assert len({event["id"] for event in events}) == len(events)


def test_formats_give_one_answer(tmp_path):
    sound = demo_sound("working", microphones=2)
    for name, rate, subtype in [
        ("a.wav", 16_000, "FLOAT"),
        ("b.WAV", 96_000, "PCM_24"),
        ("b8.wav", 8_000, "PCM_16"),
        ("b192.wav", 192_000, "PCM_32"),
        ("c.flac", 44_100, "PCM_16"),
        ("d é.ogg", 48_000, "VORBIS"),
        ("sub/e.mp3", 44_100, None),
    ]:
        write(tmp_path / name, soxr.resample(sound, 16_000, rate), rate, subtype=subtype)
    (tmp_path / "notes.txt").write_text("not sound")
    (tmp_path / "._a.wav").write_text("left by macOS")
    assert [window["activity"] for window in json_lines("classify", tmp_path)] == ["working"] * 7


@pytest.mark.parametrize("data_size", [None, b"\xff\xff\xff\xff", b"\0\0\0\x80", bytes(4)])
def test_a_pipe_is_replayed_on_its_own_clock(typing, data_size):
    content = typing.read_bytes()
    if data_size:  # as ffmpeg and arecord write it, not knowing the length
        content = content[:40] + data_size + content[44:]
    typing.write_bytes(content)
    assert len(json_lines("classify", typing)) == 2
    with subprocess.Popen(["cat", typing], stdout=subprocess.PIPE) as pipe:
        lines = json_lines(
            "run", "--input", "-", "--start", "2026-05-01T08:00:00Z", stdin=pipe.stdout
        )
    assert [(each["time"], each["activity"]) for each in payloads(lines, "window")] == [
        ("2026-05-01T08:00:10+00:00", "working"),
        ("2026-05-01T08:00:20+00:00", "working"),
    ]


def test_digital_silence_is_a_fault_and_not_absence(tmp_path):
    lines = json_lines("run", "--input", write(tmp_path / "zeros.wav", np.zeros((160_000, 4))))
    assert payloads(lines, "window")[0]["activity"] is None
    assert payloads(lines, "health")[-1]["microphone"] == "fault"
    assert not payloads(lines, "event")


def test_one_bad_file_does_not_stop_a_folder(tmp_path, typing):
    (tmp_path / "broken.wav").write_text("not sound")
    result = edge("classify", tmp_path)
    assert_one_line_error(result, "broken.wav")
    assert result.stdout.count("working") == 2


@pytest.mark.parametrize(
    ("samples", "cause"), [(np.zeros(0), "under 0.25 s"), (np.full(16_000, np.nan), "NaN")]
)
def test_unusable_audio(tmp_path, samples, cause):
    file = write(tmp_path / "a.wav", samples, subtype="FLOAT")
    assert_one_line_error(edge("run", "--input", file), "a.wav", cause)


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("classify /no/such.wav", "No such file"),
        ("run --demo --hop 0", "--hop"),
        ("run --demo --hop nan", "--hop"),
        ("run --demo --devise x", "--device"),
        ("run --demo --input a.wav", "only one"),
        ("run --demo --node a/#", "--node"),
        ("run --demo --array nope", "respeaker-usb"),
        ("run --demo --model /no/such", "not a bundle"),
        ("run --demo --config /no/such.toml", "No such file"),
        ("dance", "No such command"),
    ],
)
def test_mistakes_get_one_line(arguments, word):
    assert_one_line_error(edge(*arguments.split()), word)


def test_flags_beat_variables_which_beat_the_config(tmp_path, typing, monkeypatch):
    (config := tmp_path / "config.toml").write_text('node = "file"\nhop = 5')

    def topics(*flags):
        return [
            line["topic"]
            for line in json_lines("run", "--input", typing, "--config", config, *flags)
        ]

    assert topics().count("domact/file/window") == 3
    monkeypatch.setenv("DOMACT_NODE", "variable")
    assert "domact/variable/window" in topics()
    assert "domact/flag/window" in topics("--node", "flag")
    config.write_text('mqt = "off"')
    assert_one_line_error(edge("run", "--demo", "--config", config), "did you mean mqtt?")


def test_a_damaged_or_newer_bundle_is_refused(tmp_path, typing):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    (bundle / "clusters.onnx").write_bytes(b"cut short")
    assert_one_line_error(edge("classify", typing, "--model", bundle), "clusters.onnx")
    (bundle / "manifest.json").write_text(json.dumps({"format": 99}))
    assert_one_line_error(edge("classify", typing, "--model", bundle), "newer domact")


def test_clipped_and_truncated_recordings(tmp_path):
    sound = demo_sound("vacuum_cleaner", "vacuum_cleaner")
    write(tmp_path / "clipped.wav", np.clip(12 * sound, -1, 0.999))
    for name in ("cut.wav", "cut.flac"):
        content = write(tmp_path / name, sound).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    (tmp_path / "empty.wav").touch()
    result = edge("classify", tmp_path)
    assert result.stdout.count("vacuum_cleaner") == len(result.stdout.splitlines()) == 4
    assert all("cut.flac" in line or "empty.wav" in line for line in result.stderr.splitlines())
    assert "empty.wav" in result.stderr


def test_a_folder_on_several_cores_is_answered_as_on_one(tmp_path):
    for number, scene in enumerate([*SCENES] * 2):
        write(tmp_path / f"{number}.wav", demo_sound(scene, seed=number, microphones=2))
    (tmp_path / "3b.wav").write_text("not sound")
    write(tmp_path / "4b.wav", np.tile(demo_sound("working", microphones=1), (12, 1)))

    def answers(**options):
        result = edge("classify", tmp_path, "--hop", 0.5, **options)
        return result.stdout.splitlines(), result.stderr

    lines, errors = answers()
    assert len(lines) == 8 + 221 and "3b.wav" in errors  # one file is more than a worker's share
    assert (lines, errors) == answers(preexec_fn=lambda: os.sched_setaffinity(0, [0]))


def test_the_edge_imports_nothing_of_training():
    script = """
import importlib, pkgutil, sys, domact_edge
for module in pkgutil.walk_packages(domact_edge.__path__, "domact_edge."):
    importlib.import_module(module.name)
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "domact_training", "domact_quantize", "scipy", "sklearn"}


def replayed(tmp_path, *parts):
    recording = write(tmp_path / "a.wav", np.concatenate(parts), subtype="FLOAT")
    lines = json_lines("run", "--input", recording, "--hold-minutes", 1)
    events = [each for each in payloads(lines, "event") if each["event_type"] == "activity_started"]
    return lines, [event["activity"] for event in events]


def test_a_gated_microphone_in_a_quiet_room_is_no_fault_and_becomes_unoccupied(tmp_path):
    typing, minute = demo_sound(*["working"] * 3, microphones=1), np.zeros((960_000, 1))
    gated = typing * (np.arange(len(typing))[:, None] % 80_000 > 8_000)
    minute[:16_000] = demo_sound("cooking", microphones=1)[:16_000]
    lines, started = replayed(tmp_path, gated, *[minute[::-1]] * 3, 0 * minute)
    assert started == ["working", "absence"]
    assert {health["microphone"] for health in payloads(lines, "health")} == {"ok"}
    assert payloads(lines, "state")[-2]["occupied"] is False


def test_one_sound_between_digital_zeros_starts_nothing(tmp_path):
    zeros = np.zeros((480_000, 1))
    assert (
        "cooking" not in replayed(tmp_path, zeros, demo_sound("cooking", microphones=1), zeros)[1]
    )


def test_a_microphone_that_turns_to_zeros_is_a_fault_and_never_absence(tmp_path):
    sound = demo_sound(*["working"] * 4, microphones=1)
    lines, started = replayed(tmp_path, *[sound, 0 * sound] * 2)
    assert started == ["working"] * 2 and payloads(lines, "health")[-1]["microphone"] == "fault"


def test_the_version():
    assert edge("--version").stdout == f"domact {version('domact')}\n"
