"""`install` and `uninstall` into a staging folder, and `doctor`."""

import json
import os
import pty
import select
import stat
import subprocess
import termios
from contextlib import ExitStack

import numpy as np
import pytest
import tomli

from domact_edge.audio import devices, profiles
from domact_edge.diagnostics import hardware
from domact_edge.install import prompts
from domact_edge.mqtt.messages import RETAINED
from domact_edge.storage.migrations import VERSION
from rig import BIN, assert_one_line_error, demo_sound, edge, json_lines, piano, wait_until, write

LOGIN = "ears", "p@ss wörd"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def array(microphone):
    return microphone(demo_sound("working", microphones=6), name="ArrayUAC10")


@pytest.fixture
def install(root, array):
    def run(*flags):
        return edge("install", "--root", root, "--no-code", *flags, env=array.environment)

    return run


def config(root):
    return tomli.loads((root / "etc/domact/config.toml").read_text())


def test_install_upgrade_and_uninstall(install, root, mosquitto, tmp_path):
    secret = mosquitto.with_login(*LOGIN)
    flags = "--mqtt", mosquitto.url, "--mqtt-user", LOGIN[0], "--mqtt-password-file", secret
    assert install(*flags, "--room", 'Café "A"', "--board", "pi-zero-2w").returncode == 0
    assert config(root) == {
        "runtime": "tflite",
        "mqtt": mosquitto.url,
        "mqtt_user": "ears",
        "mqtt_password_file": "/etc/domact/mqtt-password",
        "room": 'Café "A"',
        "device": "ArrayUAC10",
        "sound_model": "off",
    }
    assert (root / "etc/udev/rules.d/70-domact-respeaker-usb.rules").exists()
    assert (root / "etc/systemd/system/multi-user.target.wants/domact.service").is_symlink()
    files = [file for file in root.rglob("*") if file.is_file() and not file.is_symlink()]
    (holder,) = [file for file in files if LOGIN[1].encode() in file.read_bytes()]
    assert stat.S_IMODE(holder.stat().st_mode) == 0o640

    home, recording = root / "var/lib/domact", write(tmp_path / "l/piano/a.wav", piano(2))
    json_lines("teach", tmp_path / "l", "--state-dir", home)
    json_lines("run", "--input", recording, "--state-dir", home, *flags)
    with (root / "etc/domact/config.toml").open("a") as file:
        file.write("Hold-Minutes = 30  # we read a lot\n")
    edited = (root / "etc/domact/config.toml").read_text()
    assert install().returncode == 0
    assert (root / "etc/domact/config.toml").read_text() == edited
    assert install("--room", "Hall").returncode == 0
    assert (
        config(root)["room"] == "Hall"
        and "read a lot" in (root / "etc/domact/config.toml").read_text()
    )
    (tmp_path / "restored").mkdir()
    (home / f"home.backup-v{VERSION}.sqlite").rename(tmp_path / "restored/home.sqlite")
    assert json_lines("teach", "--list", "--state-dir", tmp_path / "restored")[0]["windows"] == 2

    before = mosquitto.subscribe(LOGIN)
    wait_until(lambda: len(before.messages) == len(RETAINED) + 1)  # and the device
    assert edge("uninstall", "--root", root).returncode == 0
    after = mosquitto.subscribe(LOGIN)
    after.client.publish("test/last", "marker")
    assert [message.topic for message in wait_until(lambda: after.messages)] == ["test/last"]
    assert not [*root.rglob("*domact*.*")] and (home / "home.sqlite").exists()
    assert edge("uninstall", "--root", root, "--purge", "--yes").returncode == 0
    assert not [file for file in root.rglob("*") if not file.is_dir()]


def test_what_fails_its_trial_is_not_installed(install, root, mosquitto):
    assert_one_line_error(install("--mqtt", mosquitto.url), "cannot reach", "--no-checks")
    assert_one_line_error(install("--mqtt", "off", "--device", "hw:7"), "missing", "ArrayUAC10")
    assert_one_line_error(install("--board", "pi-6"), "pi-5")
    assert not root.exists()
    assert (
        install("--mqtt", mosquitto.url.replace("//", "//me:hush@"), "--no-checks").returncode == 0
    )
    assert "hush" not in (root / "etc/domact/config.toml").read_text()
    assert_one_line_error(edge("uninstall", "--root", root), "--no-broker")


def test_it_asks_and_asks_again(root, array, mosquitto):
    mosquitto.with_login(*LOGIN)
    terminal, its_end = pty.openpty()
    shown = ""
    with (
        subprocess.Popen(
            [BIN / "domact-edge", "install", "--root", root, "--no-code"],
            **dict.fromkeys(["stdin", "stdout", "stderr"], its_end),
            env=array.environment,
            start_new_session=True,
        ) as process,
        ExitStack() as on_failure,
    ):
        on_failure.callback(process.kill)
        for question, answer in [
            *[("MQTT broker", mosquitto.url), ("user name,", "ears"), ("Its password", "guess")],
            *[("MQTT broker", ""), ("user name,", ""), ("Its password", LOGIN[1])],
            *[("Room", "Kitchen"), ("Microphone", "")],
        ]:
            start = len(shown)
            while question not in shown[start:]:
                assert select.select([terminal], [], [], 60)[0], shown
                shown += os.read(terminal, 4096).decode()
            if "password" in question:  # turning the echo off discards what was typed before
                wait_until(lambda: not termios.tcgetattr(terminal)[3] & termios.ECHO)
            os.write(terminal, f"{answer}\n".encode())
        assert process.wait(60) == 0
    assert "refused the login" in shown and "guess" not in shown and LOGIN[1] not in shown
    assert (config(root)["room"], config(root)["device"]) == ("Kitchen", "ArrayUAC10")


def test_a_card_is_saved_by_its_id(tmp_path, monkeypatch):
    (tmp_path / "card2").mkdir()
    (tmp_path / "card2/id").write_text("Array\n")
    monkeypatch.setattr(devices, "CARDS", tmp_path)
    assert prompts._by_id("hw:2") == "hw:CARD=Array,DEV=0"
    assert prompts._by_id("Mic: USB Audio (hw:2,1)") == "hw:CARD=Array,DEV=1"


def test_one_file_adds_an_array(install, root, tmp_path, monkeypatch):
    (own := tmp_path / "Mine.toml").write_text(
        'channels = 6\nmicrophones = [4, 5]\ncard_ids = ["Mine"]'
    )
    assert install("--mqtt", "off", "--array", own).stderr.count("dBFS") == 2
    assert config(root)["array"] == "/etc/domact/arrays/Mine.toml"
    monkeypatch.setattr(profiles, "USERS_PROFILES", root / "etc/domact/arrays")
    assert profiles.profile_for_card("Mine").microphones == [4, 5]


def test_every_snippet_belongs_to_a_profile_and_alsa_reads_its_own():
    arrays = [profiles.load_profile(path.stem) for path in profiles.PROFILES.iterdir()]
    boards = list(hardware.board_profiles().values())
    named = {profiles.FIRMWARE_CONFIG / name for each in arrays + boards for name in each.snippets}
    shipped = {
        file
        for kind in ("alsa", "udev", "boot")
        for file in (profiles.FIRMWARE_CONFIG / kind).iterdir()
    }
    assert (len(arrays), len(boards)) == (5, 5) and named == shipped
    load = "import ctypes, sys; sys.exit(ctypes.CDLL('libasound.so.2').snd_config_update() < 0)"
    configs = ":".join(str(file) for file in shipped if file.suffix == ".conf")
    subprocess.run([BIN / "python", "-c", load], env={"ALSA_CONFIG_PATH": configs}, check=True)


def findings(device, *flags):
    result = edge("doctor", "--json", "--device", "mic", *flags, env=device.environment)
    found = {each["check"]: each for each in map(json.loads, result.stdout.splitlines())}
    assert result.returncode == (not all(each["ok"] for each in found.values())), result.stderr
    return {check: each["message"] for check, each in found.items() if not each["ok"]}, found


def test_doctor_names_each_failure_with_its_cure(microphone, mosquitto, tmp_path):
    secret = mosquitto.with_login(*LOGIN)
    login = "--mqtt", mosquitto.url, "--mqtt-user", LOGIN[0], "--mqtt-password-file", secret
    failed, found = findings(microphone(demo_sound("working")), *login)
    assert not failed and found["microphone"]["message"].count("dBFS ok") == 4

    secret.write_text("guess")
    secret.chmod(0o644)
    one_dead = microphone(demo_sound("working") * np.array([1, 0, 1, 1]))
    failed, _ = findings(one_dead, *login, "--model", tmp_path)
    assert set(failed) == {"microphone", "broker", "password", "model"}
    assert "1: -140 dBFS LEFT OUT" in failed["microphone"] and "chmod o=" in failed["password"]
    assert (
        "alsamixer" in findings(microphone(np.zeros((16_000, 2))), "--mqtt", "off")[0]["microphone"]
    )


def test_doctor_asks_a_daemon_that_holds_the_microphone(quick_house):
    quick_house.wait_windows(1)
    failed, found = findings(quick_house.device)
    assert not failed and found["microphone"]["message"].count("dBFS ok") == 4
    assert found["broker"]["message"] == "publishing under domact/a/"
    json_lines("mute")
    assert "mute --off" in findings(quick_house.device)[0]["microphone"]
