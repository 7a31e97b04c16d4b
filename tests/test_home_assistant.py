"""A real Home Assistant core. Opt in by naming its Python; see docs/architecture.md."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rig import demo_sound, json_lines, piano, wait_until, write

PYTHON = os.environ.get("DOMACT_TEST_HOME_ASSISTANT")
MANUAL = Path(__file__).parents[1] / "docs" / "home-assistant.md"

pytestmark = pytest.mark.skipif(not PYTHON, reason="DOMACT_TEST_HOME_ASSISTANT is not set")


class HomeAssistant:
    def __init__(self, process):
        self.process = process

    def ask(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def state(self, domain, name):
        return self.ask()["states"].get(f"{domain}.domact_kitchen_{name}")

    def wait_for(self, domain, name, text):
        wait_until(lambda: re.fullmatch(text, self.state(domain, name) or "gone"), 90)

    def call(self, service, name, **data):
        entity = f"{service.split('.')[0]}.domact_kitchen_{name}"
        self.ask(service=service, data={"entity_id": entity, **data})


@pytest.fixture
def hass(mosquitto, tmp_path):
    mosquitto.start()
    command = [
        PYTHON,
        Path(__file__).with_name("home_assistant_driver.py"),
        tmp_path,
        str(mosquitto.port),
    ]
    with (
        (tmp_path / "hass.log").open("w") as log,
        subprocess.Popen(command, stdin=-1, stdout=-1, stderr=log, text=True) as process,
    ):
        yield HomeAssistant(process)
    assert "mqtt" not in (tmp_path / "hass.log").read_text().lower()


def test_it_follows_teaches_names_and_mutes(hass, mosquitto, microphone, daemon, tmp_path, home):
    day = write(
        tmp_path / "day.wav", np.vstack([demo_sound(*["cooking", "working"] * 6), piano(6)])
    )
    json_lines("run", "--input", day, "--state-dir", home)
    daemon(microphone(piano(3), speed=1), "--mqtt", mosquitto.url, "--room", "Kitchen", "--hop", 2)
    hass.wait_for("sensor", "microphone", "ok")
    hass.wait_for("binary_sensor", "cooking", "off")
    answer = hass.ask()
    assert answer["devices"] == 1
    assert {name.rpartition("_")[2] for name in answer["disabled"]} == {
        "confidence",
        "level",
        "direction",
    }

    name = "Piano '{{ 1 }}' ☕"
    hass.call("text.set_value", "teach_new_activity", value=name)
    hass.call("number.set_value", "teach_minutes", value=5)
    hass.wait_for("number", "teach_minutes", "5(.0)?")
    hass.call("button.press", "teach_start")
    hass.wait_for("binary_sensor", "teaching", "on")
    hass.wait_for("sensor", "activity", re.escape(name))
    (own,) = [
        each
        for each in hass.ask()["states"]
        if each.startswith("binary_sensor.domact_kitchen_piano")
    ]
    assert hass.ask()["states"][own] == hass.state("binary_sensor", "occupancy") == "on"
    assert hass.state("event", "event") != "unknown"
    hass.call("button.press", "teach_stop")
    hass.wait_for("sensor", "last_result", "lesson 1: learned Piano.*")
    hass.call("button.press", "teach_undo")
    wait_until(lambda: own not in hass.ask()["states"])
    hass.call("select.select_option", "teach_activity", option="eating")
    hass.call("switch.turn_off", "teach_means_occupied")
    hass.call("button.press", "teach_the_last_minutes")
    hass.wait_for("sensor", "last_result", "lesson 2: learned eating.*")
    assert json_lines("teach", "--list")[0]["occupied"] is False
    hass.call("button.press", "teach_undo")

    hass.call("button.press", "discover_clusters")
    hass.wait_for("sensor", "cluster", r"1\d\d")
    hass.call("text.set_value", "name_this_cluster", value="music")
    hass.wait_for("sensor", "cluster", "music")
    hass.wait_for("binary_sensor", "music", "on")

    hass.call("switch.turn_on", "mute")
    hass.wait_for("sensor", "microphone", "muted")
    for sensor in ("music", "cooking", "occupancy"):
        hass.wait_for("binary_sensor", sensor, "unavailable")
    hass.call("switch.turn_off", "mute")
    hass.wait_for("sensor", "activity", "music")


def test_the_manuals_automations_fire(hass, mosquitto, microphone, daemon):
    (automations,) = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    hass.ask(automations=automations)
    sound = demo_sound(*np.repeat(["absence", "cooking", "vacuum_cleaner"], 8))
    daemon(
        microphone(sound, speed=4),
        "--mqtt",
        mosquitto.url,
        "--room",
        "Kitchen",
        "--hold-minutes",
        0,
    )
    wait_until(lambda: {"fan", "notify", "light"} <= set(hass.ask()["calls"]), 150)
