"""What is forgotten goes from every place: the home's files, the daemon, the broker and the log."""

import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from domact_edge.control import requests
from domact_edge.storage import recordings
from domact_edge.storage.erasure import Erasure
from rig import BIN, demo_sound, edge, json_lines, piano, wait_until, write
from stepped import Stepped, discovered, stored_bytes


def with_history(home, url="off"):
    """A daemon that has been taught a zither, and has heard and recorded it."""
    live = Stepped(home, url).play(demo_sound(*["absence"] * 6))
    live.ask(requests.StartLesson("Zither", 0.5))
    live.ask(requests.StartRecording("Zither", 0.25))
    live.play(piano(10)).ask(requests.Sync())
    assert live.on("state")[-1]["activity"] == "Zither"
    return live


def test_an_activity_is_forgotten_after_its_lesson_was_undone(home):
    live = with_history(home)
    live.ask(discovered(live.learner, 2))
    heard = live.home.db.column("SELECT features FROM examples WHERE activity = 'Zither'")
    live.ask(requests.Undo())
    live.close()
    assert heard and b"Zither" in stored_bytes(home)
    assert "2 clips" in json_lines("forget", "--activity", "zither")[0]["message"]
    left = stored_bytes(home)
    assert b"Zither" not in left and not any(each[1_000:1_040] in left for each in heard)
    assert not (home / "recordings").exists()


@pytest.mark.parametrize("what", [["--everything"], ["--activity", "zither"]])
def test_after_a_crash_the_name_leaves_the_disk_and_the_broker(home, mosquitto, what):
    with_history(home, mosquitto.start().url).crash()
    assert b"Zither" in mosquitto.retained()["domact/a/state"]
    json_lines("forget", *what)
    assert b"Zither" not in stored_bytes(home) + mosquitto.retained_bytes()
    assert any(topic.endswith("/config") for topic in mosquitto.retained())
    assert "Zither" not in str(Stepped(home, mosquitto.url).messages)


@pytest.mark.parametrize("erasure", [Erasure(everything=True), Erasure(span=(0, 1e12))])
def test_the_last_occupied_time_and_a_discovery_under_way_are_forgotten(home, erasure):
    live = with_history(home)
    under_way = discovered(live.learner, 2)
    assert live.on("state")[-1]["last_occupied"] and live.home.state.occupied_epoch_s
    live.ask(requests.Forget(erasure))
    assert "erased during discovery" in live.ask(under_way, ok=False).message
    live.close()
    assert live.on("state")[-1]["last_occupied"] is None
    reopened = Stepped(home).home
    assert not reopened.state.occupied_epoch_s and not reopened.clusters.all()


def test_events_that_wait_for_the_broker_are_forgotten(home, mosquitto):
    live = with_history(home, mosquitto.start().url)
    mosquitto.stop()
    wait_until(lambda: live.room.publisher.problem)
    live.play(np.vstack([demo_sound(*["absence"] * 8), piano(4)]))
    waiting = live.room.publisher.outlet._waiting
    assert "Zither" in str(waiting)
    live.ask(requests.Forget(Erasure("zither")))
    left = str(live.room.publisher.outlet._waiting)
    assert "absence" in left and "Zither" not in left and b"Zither" not in stored_bytes(home)
    live.close()


def test_the_service_logs_troubles_and_not_what_people_did(microphone, mosquitto, tmp_path):
    heard, device = mosquitto.start().subscribe(), microphone(demo_sound("working"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{tmp_path}"[:100])
        process = subprocess.Popen(
            [BIN / "domact-edge", "run", "--device", "mic", "--mqtt", mosquitto.url, "--node", "a"],
            env=device.environment | {"NOTIFY_SOCKET": f"@{tmp_path}"[:100]},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        try:
            wait_until(lambda: heard.events("activity_started"))
            json_lines("teach", "--activity", "Zither", "--last", "1m")
            heard.client.publish("domact/a/set/teach", '{"Zither": 1}')
            wait_until(lambda: len(heard.on("result")) == 2)
        finally:
            process.terminate()
        log = process.communicate()[0]
    assert "refused a command" in log and "working" not in log and "Zither" not in log


def test_recording_stops_before_the_disk_is_full(home, monkeypatch):
    live = Stepped(home)
    live.ask(requests.StartRecording("piano", 5))
    live.play(piano(1))
    monkeypatch.setattr(recordings, "LEAST_FREE_BYTES", 1e18)
    result = live.play(piano(1)).on("result")[-1]
    assert not result["ok"] and "1 clip" in result["message"] and "free" in result["message"]
    assert not live.on("health")[-1]["recording"]
    assert "free" in live.ask(requests.StartRecording("piano", 5), ok=False).message


ON_A_FULL_DISK = """
import json, shutil, subprocess, sys
original, home, report, recording = sys.argv[1:]
shutil.copytree(original, home, dirs_exist_ok=True)
for command in (
    ["report", "--out", report], ["mute", "--lock"], ["run", "--input", recording],
    ["forget", "--since", "2000-01-01"], ["teach", "--undo"], ["forget", "--everything"],
):
    subprocess.run(["sh", "-c", f"cat /dev/zero >> {home}/filler"], capture_output=True)
    assert shutil.disk_usage(home).free == 0
    run = [sys.executable, "-m", "domact_edge", *command, "--state-dir", home, "--json"]
    subprocess.run(run, check=True)
print(json.dumps(b"Zither" in open(f"{home}/home.sqlite", "rb").read()))
"""


def test_on_a_full_disk_it_still_reports_mutes_and_erases(home, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("a mount namespace is not allowed here")
    with_history(tmp_path / "original").close()
    shutil.rmtree(tmp_path / "original/recordings")  # erasing these would make room
    home.mkdir()
    files = tmp_path / "original", home, tmp_path / "a.html", write(tmp_path / "a.wav", piano(1))
    mount = ["sh", "-c", 'mount -t tmpfs -o size=20m none "$0" && exec "$@"', home]
    output = subprocess.check_output(
        [*private, *mount, sys.executable, "-c", ON_A_FULL_DISK, *files]
    )
    *lines, name_is_left = map(json.loads, output.splitlines())
    assert "Zither" in (tmp_path / "a.html").read_text() and not name_is_left
    assert [
        each["payload"]["microphone"] for each in lines if each.get("topic", "").endswith("health")
    ][-1] == "muted"
    assert {"forgot 16 windows of history", "forgot lesson 1 (Zither)"} <= {
        each.get("message") for each in lines
    }


def test_a_mistyped_name_is_not_taken_for_forgotten(home):
    with_history(home).close()
    result = edge("forget", "--activity", "zitter")
    assert result.returncode == 1 and "nothing of zitter" in result.stderr
