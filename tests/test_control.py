"""A running daemon, told what to do from a shell and over MQTT."""

import pytest
import soundfile

from rig import (
    House,
    assert_one_line_error,
    demo_sound,
    edge,
    json_lines,
    other_weights,
    piano,
    wait_until,
)


@pytest.fixture
def house(microphone, mosquitto, daemon):
    """Lessons go by the clock, so this microphone runs in real time."""
    return House(microphone(piano(3), speed=1), mosquitto, daemon)


def test_live_lessons_and_recordings_outlive_a_kill_and_a_new_bundle(house, home, tmp_path):
    house.wait_windows(1)
    json_lines("teach", "--activity", "Practice", "--minutes", 0.6, "--unoccupied")
    json_lines("record", "--activity", "../piano", "--minutes", 0.6)
    house.wait_for("health", "recording", True)
    finished = wait_until(
        lambda: [r for r in house.heard.on("result") if r["command"] == "finished"]
    )
    assert finished[0]["windows"] >= 1
    assert (
        house.send("teach", {"action": "last", "activity": "practice", "minutes": 1})["windows"]
        >= 2
    )
    house.wait_for("state", "activity", "Practice")
    house.wait_for("health", "recording", False)
    clip, *_ = (home / "recordings" / "%2E%2E%2Fpiano").iterdir()
    assert soundfile.read(clip)[0].shape == (160_000, 4)
    assert "Practice" in edge("watch").stdout
    options = house.heard.on("config")[-1]["components"]["activity"]["options"]
    assert options[-1] == "Practice"

    house.process.kill()
    wait_until(house.device.is_free)
    # Before its lesson the piano passed for the TV, so the hold would keep the room occupied.
    house.start("--model", other_weights(tmp_path / "new"), "--hold-minutes", 0)
    assert [lesson["kind"] for lesson in json_lines("teach", "--list")] == ["live", "recent"]
    house.wait_for("state", "activity", "Practice")
    assert house.heard.latest("state", "occupied") is False
    json_lines("forget", "--everything")
    assert not (home / "recordings").exists()
    assert house.heard.events("activity_ended")[-1]["activity"] == "Practice"


def test_mute_closes_the_device_and_outlives_a_restart(quick_house):
    house = quick_house
    house.wait_for("state", "activity", "working")
    assert house.send("mute", "ON")["ok"]
    assert house.heard.events("activity_ended")[-1]["reason"] == "muted"
    assert house.heard.latest("state", "occupied") is None
    wait_until(house.device.is_free)

    json_lines("mute", "--lock")
    house.process.terminate()
    house.process.wait()
    house.start()
    assert "locked" in house.send("mute", "OFF")["message"]
    assert house.heard.latest("health", "microphone") == "muted" and not house.heard.on("window")
    json_lines("mute", "--off")
    house.wait_for("state", "activity", "working")


def test_bad_commands_are_answered_and_harmless(quick_house, home):
    for command, payload in [
        ("record", "ON"),
        ("mute", "perhaps"),
        ("mute", {"muted": False, "remote": False}),
        ("teach", b"\xff"),
        ("teach", "{"),
        ("teach", "x" * 5_000),
        ("teach", "start"),
        ("teach", "undo"),
        ("teach", {"op": "record", "activity": "a"}),
        ("teach", {"activity": "a", "minutes": float("nan")}),
        ("teach", {"activity": "a", "minutes": 600}),
        ("teach", {"activity": "a\0b"}),
        ("name", "piano"),
        ("discover", {"clusters": 10**9}),
    ]:
        assert quick_house.send(command, payload)["ok"] is False, payload
    assert quick_house.send("discover", "start")["ok"]
    wait_until(lambda: "needs 10 windows" in quick_house.heard.latest("result", "message"))
    quick_house.wait_windows(1)
    assert json_lines("teach", "--list") == [] and not (home / "recordings").exists()
    assert "Traceback" not in quick_house.process.log.read_text()


def test_a_retained_command_is_ignored(microphone, mosquitto, daemon):
    heard = mosquitto.start().subscribe()
    heard.client.publish("domact/a/set/mute", "ON", qos=1, retain=True).wait_for_publish()
    daemon(microphone(demo_sound("working")), "--mqtt", mosquitto.url, "--node", "a")
    wait_until(lambda: len(heard.on("window")) >= 2)
    assert not heard.on("result")


def test_all_is_sent_again_when_home_assistant_starts(quick_house):
    quick_house.heard.client.publish("homeassistant/status", "online")
    wait_until(
        lambda: len(quick_house.heard.on("config")) == len(quick_house.heard.on("a/status")) == 2
    )


def test_one_daemon_a_home(quick_house):
    second = edge("run", "--device", "mic", "--mqtt", "off", env=quick_house.device.environment)
    assert_one_line_error(second, "another domact")
