"""From an ALSA device, through PortAudio and the shipped models, to a subscriber on Mosquitto."""

import numpy as np
import pytest
import soundfile
import soxr

from commands import HELD_OUT
from domact_edge.audio.windows import loop
from domact_training.data.datasets import read_clips
from rig import (
    assert_one_line_error,
    demo_sound,
    edge,
    json_lines,
    payloads,
    succeed,
    wait_until,
    write,
)

SOUNDS = {
    "working": "keyboard_typing",
    "vacuum_cleaner": "vacuum_cleaner",
    "social_activity": "speech",
}
WINDOWS_EACH = 5


def real_sound(data):
    """The first recordings of each sound in fold 4, which the held-out bundle never trained on."""
    clips = read_clips(data / "sounds", ["4"])
    parts = []
    for sound in SOUNDS.values():
        for clip in [clip for clip in clips if clip.sound == sound][:WINDOWS_EACH]:
            parts.append(loop(soundfile.read(clip.file, dtype="float32")[0], 160_000))
    heard = np.concatenate(parts)[:, None] / 2
    return heard + np.random.default_rng(0).normal(0, 3e-4, (len(heard), 4))


def test_activities_and_clusters_reach_a_subscriber(
    optional_data, microphone, mosquitto, daemon, tmp_path, monkeypatch
):
    if optional_data:
        monkeypatch.setenv("DOMACT_MODEL", str(HELD_OUT))
        expected, raw = list(SOUNDS), real_sound(optional_data)
    else:
        expected = ["working", "vacuum_cleaner", "cooking"]
        raw = demo_sound(*np.repeat(expected, WINDOWS_EACH))
    junk = np.random.default_rng(1).uniform(-0.9, 0.9, (len(raw), 1))
    device = microphone(np.hstack([junk, raw, junk]), name="ArrayUAC10")
    heard = mosquitto.start().subscribe()

    process = daemon(
        device, "--mqtt", mosquitto.url, "--node", "kitchen", "--hop", 10, name="ArrayUAC10"
    )
    wait_until(lambda: len(heard.on("window")) >= len(expected) * WINDOWS_EACH, 120)
    process.terminate()
    assert process.wait(10) == 0
    wait_until(lambda: heard.on("status") == ["online", "offline"])

    assert [event["activity"] for event in heard.events("activity_started")] == expected
    ends = [(event["activity"], event["reason"]) for event in heard.events("activity_ended")]
    assert ends == list(zip(expected, ["changed", "changed", "shutdown"], strict=True))
    offline = json_lines("classify", write(tmp_path / "raw.wav", (raw * 2**15).astype("int16")))
    clusters = [window["cluster"] for window in offline]
    assert [window["cluster"] for window in heard.on("window")][: len(clusters)] == clusters
    assert len({event["cluster"] for event in heard.events("cluster_changed")}) >= 2
    assert heard.latest("health", "channels") == 4
    assert heard.latest("state", "activity") is None
    late = mosquitto.subscribe()
    wait_until(lambda: late.on("status") and late.on("state") and late.on("health"))
    assert not late.on("event") and not late.on("window")


def test_the_tv_starts_no_hands_on_activity(data, tmp_path):
    scenes = tmp_path / "scenes"
    options = "--folds", 4, "--plain", "--scenes", 180, "--microphones", 1, "--workers", 1
    succeed("domact-train", "simulate", data / "sounds", "--out", scenes, *options)
    shows = [soundfile.read(c.file)[0] for c in read_clips(scenes) if c.activity == "watching_tv"]
    evening = write(tmp_path / "evening.wav", np.concatenate(shows))
    events = payloads(json_lines("run", "--input", evening, "--model", HELD_OUT), "event")
    started = {event["activity"] for event in events if event["event_type"] == "activity_started"}
    assert len(shows) >= 15 and started - {"social_activity"} == {"watching_tv"}


@pytest.mark.parametrize(("rate", "bits", "channels"), [(48_000, 32, 8), (44_100, 16, 1)])
def test_any_device_format(microphone, mosquitto, daemon, rate, bits, channels):
    sound = soxr.resample(demo_sound("working", microphones=channels), 16_000, rate)
    heard = mosquitto.start().subscribe()
    daemon(microphone(sound, rate, bits), "--mqtt", mosquitto.url)
    wait_until(lambda: heard.on("window"))
    assert heard.on("window")[0]["activity"] == "working"
    assert wait_until(lambda: heard.latest("health", "channels")) == channels


@pytest.mark.parametrize("name", ["hw:7", "plughw:CARD=nothing,DEV=0", "nothing"])
def test_a_missing_device_is_one_line_that_lists_the_others(microphone, mosquitto, name):
    device = microphone(demo_sound("absence"))
    result = edge("run", "--device", name, "--mqtt", mosquitto.url, env=device.environment)
    assert_one_line_error(result, name, "one of: mic")
