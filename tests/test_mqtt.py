import json
import subprocess

import pytest

from domact_edge.core.errors import DomactError
from domact_edge.mqtt.broker import parse_broker
from domact_edge.mqtt.messages import Message
from domact_edge.mqtt.outlet import MqttOutlet
from domact_edge.storage.state import Identity
from rig import assert_one_line_error, demo_sound, edge, self_signed, wait_until, write

LOGIN = "ears", "p@ss wörd:/"


@pytest.fixture
def replay(tmp_path):
    return "run", "--input", write(tmp_path / "typing.wav", demo_sound("working"))


@pytest.fixture
def restart_and_read(mosquitto):
    """Each run of the broker remembers the subscriber, so nothing depends on who connects first."""
    settings = f"allow_anonymous true\n{mosquitto.persistence}"
    reader = [*mosquitto.lasting_reader, "-t", "domact/a/event", "-W", "60"]
    mosquitto.start(settings)
    subprocess.run([*reader, "-E"], check=True)

    def events(count):
        mosquitto.start(settings)
        lines = subprocess.check_output([*reader, "-C", str(count)], text=True).splitlines()
        return [json.loads(line) for line in lines]

    return events


def test_events_wait_for_the_broker_and_arrive_in_order(mosquitto, restart_and_read):
    outlet = MqttOutlet(parse_broker(mosquitto.url), Identity("a"))
    outlet.connect_now()
    mosquitto.stop()
    wait_until(lambda: outlet.problem)

    for number in range(50):
        outlet.publish(Message("domact/a/event", {"id": number, "age_s": 0}))
        outlet.publish(Message("domact/a/state", {"latest": number}, retained=True))
    events = restart_and_read(50)
    assert [event["id"] for event in events] == list(range(50))
    assert all(event["age_s"] > 0 for event in events)
    heard = mosquitto.subscribe()
    assert wait_until(lambda: heard.on("state")) == [{"latest": 49}]
    outlet.close()


def test_in_a_long_outage_the_oldest_events_go(mosquitto, restart_and_read, monkeypatch):
    monkeypatch.setattr("domact_edge.mqtt.outlet.WAITING_EVENTS", 5)
    mosquitto.stop()
    outlet = MqttOutlet(parse_broker(mosquitto.url), Identity("a"))
    for number in range(50):
        outlet.publish(Message("domact/a/event", {"id": number, "age_s": 0}))
    assert [event["id"] for event in restart_and_read(5)] == list(range(45, 50))
    outlet.close()


def test_the_daemon_starts_before_its_broker(microphone, mosquitto, daemon):
    process = daemon(microphone(demo_sound("vacuum_cleaner")), "--mqtt", mosquitto.url)
    wait_until(lambda: "cannot reach the broker" in process.log.read_text())
    heard = mosquitto.start().subscribe()
    wait_until(lambda: heard.latest("state", "activity") == "vacuum_cleaner")
    assert heard.on("status") == ["online"]


def test_login(mosquitto, replay):
    secret = mosquitto.with_login(*LOGIN)
    heard = mosquitto.subscribe(LOGIN)
    run = *replay, "--mqtt", mosquitto.url, "--mqtt-user", LOGIN[0]

    refused = edge(*run, "--mqtt-password", "guess")
    assert_one_line_error(refused, "refused the login")
    assert "guess" not in refused.stderr
    assert edge(*run, "--mqtt-password-file", secret).returncode == 0
    wait_until(lambda: heard.events("activity_ended"))


def test_tls_is_verified(mosquitto, replay, tmp_path):
    key, certificate = self_signed(tmp_path)
    mosquitto.start(f"certfile {certificate}\nkeyfile {key}\nallow_anonymous true")
    heard = mosquitto.subscribe(ca=certificate)
    url = mosquitto.url.replace("mqtt:", "mqtts:")

    assert_one_line_error(edge(*replay, "--mqtt", url), "cannot trust", "--mqtt-ca")
    other_name = url.replace("127.0.0.1", "localhost")
    assert_one_line_error(
        edge(*replay, "--mqtt", other_name, "--mqtt-ca", certificate), "cannot trust"
    )
    assert edge(*replay, "--mqtt", url, "--mqtt-ca", certificate).returncode == 0
    wait_until(lambda: heard.events("activity_ended"))


def test_a_replay_publishes_only_when_the_command_line_says_so(mosquitto, replay, monkeypatch):
    heard = mosquitto.start().subscribe()
    monkeypatch.setenv("DOMACT_MQTT", mosquitto.url)
    assert edge(*replay, "--node", "trial").returncode == 0
    assert edge(*replay, "--node", "meant", "--mqtt", mosquitto.url).returncode == 0
    wait_until(lambda: "offline" in heard.on("status"))
    assert not [message for message in heard.messages if "trial" in message.topic]


def test_a_replay_without_its_broker_fails(mosquitto, replay):
    assert_one_line_error(edge(*replay, "--mqtt", mosquitto.url), "cannot reach")


def test_addresses():
    broker = parse_broker("mqtts://me:p%40ss@broker.example")
    assert (broker.host, broker.port, broker.user, broker.password) == (
        "broker.example",
        8883,
        "me",
        "p@ss",
    )
    assert "p@ss" not in f"{broker} {broker!r}"
    assert parse_broker("broker.example:1900").port == 1900


@pytest.mark.parametrize(
    "url", ["http://a", "mqtt://", "mqtt://a:port", "mqtt://me:secret@a/b", "mqtt://a..b"]
)
def test_bad_addresses(url):
    with pytest.raises(DomactError, match="mqtt://HOST") as caught:
        parse_broker(url)
    assert "cret" not in str(caught.value)
