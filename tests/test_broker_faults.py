"""Brokers that deliver a will late or refuse messages, and boxes that are copies of one another."""

import json
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from domact_edge.mqtt import outlet
from rig import BIN, assert_one_line_error, demo_sound, edge, json_lines, wait_until, write
from stepped import Stepped

LOGIN = "ears", "secret"


class Relay:
    """Passes connections on to the broker, and can cut the client's side alone."""

    def __init__(self, broker_port, refuses_mqtt_5=False):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url, self.pairs = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}", []
        threading.Thread(
            target=self._accept, args=[broker_port, refuses_mqtt_5], daemon=True
        ).start()

    def _accept(self, broker_port, refuses_mqtt_5):
        while True:
            client = self._listener.accept()[0]
            if refuses_mqtt_5 and b"MQTT\x05" in client.recv(1024, socket.MSG_PEEK):
                client.recv(1024)
                client.sendall(b"\x20\x02\x00\x01")  # as MQTT 3.1.1 says: unacceptable version
                client.close()
                continue
            self.pairs.append(
                pair := (client, socket.create_connection(("127.0.0.1", broker_port)))
            )
            for ends in (pair, pair[::-1]):
                threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while content := source.recv(65_536):
                target.sendall(content)


@pytest.fixture
def typing(tmp_path):
    return write(tmp_path / "typing.wav", demo_sound("working"))


@pytest.fixture
def box(mosquitto, typing):
    """Starts a daemon on a pipe that stays open."""
    started = []

    def start(folder, *options):
        run = [
            BIN / "domact-edge",
            "run",
            "--input",
            "-",
            "--state-dir",
            folder,
            "--mqtt",
            mosquitto.url,
        ]
        started.append(
            process := subprocess.Popen([*run, *options], stdin=-1, stdout=subprocess.DEVNULL)
        )
        process.stdin.write(typing.read_bytes()[:40] + b"\xff" * 4 + typing.read_bytes()[44:])
        process.stdin.flush()
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def devices(mosquitto):
    """Each device's name, and the topic of its status."""
    configs = [
        json.loads(text)
        for topic, text in mosquitto.retained().items()
        if topic.endswith("/config")
    ]
    return sorted(
        (each["device"]["name"], each["components"]["mute"]["availability"][0]["topic"])
        for each in configs
    )


def test_a_box_that_is_connected_is_online_whatever_will_lands(home, mosquitto):
    heard, relay = mosquitto.start().subscribe(), Relay(mosquitto.port)
    live = Stepped(home, relay.url)
    wait_until(lambda: heard.on("status") == ["online"])
    client, to_the_broker = relay.pairs[0]
    client.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: heard.on("status").count("online") == 2)
    to_the_broker.shutdown(socket.SHUT_RDWR)  # as when its keep-alive runs out
    assert mosquitto.retained()["domact/a/status"] == b"online"

    count = len(heard.on("status"))  # the will of a connection under another client id
    heard.client.publish("domact/a/status", "offline", qos=1, retain=True)
    wait_until(lambda: heard.on("status")[count:] == ["offline", "online"])
    live.close()
    assert mosquitto.retained()["domact/a/status"] == b"offline"


def with_access_list(mosquitto, rules):
    (access := mosquitto.folder / "access").write_text(rules)
    return mosquitto.start(f"allow_anonymous true\nacl_file {access}"), access


DOCUMENTED = "topic readwrite domact/a/#\ntopic write homeassistant/device/+/config\n"


@pytest.mark.parametrize(
    ("rules", "cure"),
    [
        (DOCUMENTED.replace("/a/", "/b/"), "`topic readwrite domact/a/#`"),
        (DOCUMENTED.replace("readwrite", "write"), "`topic readwrite domact/a/#`"),
        (DOCUMENTED.splitlines()[0], "`topic write homeassistant/device/+/config`"),
    ],
)
def test_a_refusal_is_named_with_its_cure_until_it_ends(home, mosquitto, monkeypatch, rules, cure):
    monkeypatch.setattr(outlet, "RECHECK_S", 0.1)
    _, access = with_access_list(mosquitto, rules)
    doctor = "doctor", "--device", "none", "--mqtt", mosquitto.url, "--node", "a"
    assert cure in edge(*doctor).stdout

    live = Stepped(home, mosquitto.url, live=True)
    wait_until(lambda: cure in live.room.publisher.problem)
    access.write_text(DOCUMENTED)
    mosquitto.process.send_signal(signal.SIGHUP)
    wait_until(lambda: live.room.publisher.problem is None)
    live.close()
    assert "ok     broker" in edge(*doctor).stdout


def test_a_replay_that_is_refused_fails(mosquitto, typing):
    with_access_list(mosquitto, DOCUMENTED)
    assert_one_line_error(
        edge("run", "--input", typing, "--mqtt", mosquitto.url), "domact/replay/#"
    )


def test_a_broker_without_mqtt_5_works_and_its_silent_refusals_are_found(mosquitto, typing):
    heard = with_access_list(mosquitto, DOCUMENTED)[0].subscribe()
    run = "run", "--input", typing, "--mqtt", Relay(mosquitto.port, refuses_mqtt_5=True).url
    json_lines(*run, "--node", "a")
    wait_until(lambda: heard.events("activity_ended"))
    assert_one_line_error(edge(*run, "--node", "b"), "readwrite domact/b/#")


def test_what_the_broker_retains_follows_the_settings(home, mosquitto, typing, tmp_path):
    def topics(*options):
        json_lines("run", "--input", typing, "--state-dir", home, "--mqtt", mosquitto.url, *options)
        return set(mosquitto.retained())

    mosquitto.start()
    first = topics("--node", "a")
    assert topics("--node", "b") == {topic.replace("/a/", "/b/") for topic in first}
    (config := tmp_path / "config.toml").write_text('home_assistant = false\nnode = "b"')
    assert {topic.rpartition("/")[0] for topic in topics("--config", config)} == {"domact/b"}


def test_a_copy_with_its_own_names_is_another_device(home, mosquitto, typing, tmp_path):
    def run(folder, node):
        options = "--mqtt", mosquitto.url, "--node", node, "--room", node
        json_lines("run", "--input", typing, "--state-dir", folder, *options)

    mosquitto.start()
    run(home, "a")
    before = mosquitto.retained()
    run(shutil.copytree(home, tmp_path / "copy"), "b")
    assert before.items() < mosquitto.retained().items()
    assert devices(mosquitto) == [("domact a", "domact/a/status"), ("domact b", "domact/b/status")]
    run(shutil.copytree(home, tmp_path / "restored backup"), "a")
    assert len(devices(mosquitto)) == 2


@pytest.mark.parametrize("copy_first", [False, True])
def test_a_copy_with_the_same_names_gives_way_to_its_original(
    home, mosquitto, typing, box, tmp_path, copy_first
):
    heard = mosquitto.start().subscribe()
    json_lines("run", "--input", typing, "--state-dir", home, "--mqtt", mosquitto.url)
    (original,) = devices(mosquitto)
    folders = [home, shutil.copytree(home, tmp_path / "copy")]
    for count, folder in enumerate(folders[::-1] if copy_first else folders, 2):
        box(folder)
        wait_until(lambda least=count: len(heard.on("claim")) >= least)
    wait_until(lambda: len({status for _, status in devices(mosquitto)}) == 2)
    assert original in devices(mosquitto)
    assert original[1].removesuffix("status") in edge("doctor", "--state-dir", home).stdout
    wait_until(
        lambda: all(
            mosquitto.retained().get(status) == b"online" for _, status in devices(mosquitto)
        )
    )


def test_copies_of_a_released_home_become_two_devices(mosquitto, box, tmp_path):
    mosquitto.start()
    for node in "ab":
        folder = shutil.copytree(Path(__file__).parent / "homes/1", tmp_path / node)
        box(folder, "--node", node, "--room", node)
    expected = [("domact a", "domact/a/status"), ("domact b", "domact/b/status")]
    wait_until(lambda: devices(mosquitto) == expected)


def test_a_pipe_that_stalls_is_a_fault_until_it_flows_again(home, mosquitto, box, typing):
    heard = mosquitto.start().subscribe()
    process = box(home)
    wait_until(lambda: heard.latest("health", "microphone") == "fault")
    assert heard.events("activity_ended")[0]["reason"] == "fault"
    process.stdin.write(typing.read_bytes()[44:])
    process.stdin.flush()
    wait_until(lambda: len(heard.events("activity_started")) == 2)
