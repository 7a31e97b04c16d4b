"""Several rooms on one machine, staged in a folder; and what is known of boards and their cards."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import tomli
from typer.testing import CliRunner

from domact_edge.audio.devices import Hardware
from domact_edge.cli import settings
from domact_edge.cli.app import app
from domact_edge.install.sharing import shared_devices
from domact_edge.models.bundle import Bundle
from domact_edge.models.runtimes import onnx as onnx_runtime
from domact_edge.storage import rooms
from rig import BIN, assert_one_line_error, demo_sound, edge, json_lines, piano, wait_until, write

CAMERA = "rtsp://admin:s3cret@127.0.0.1:9/main"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def install(root):
    return lambda *flags: edge("install", "--root", root, "--no-code", "--no-checks", *flags)


@pytest.fixture
def three_rooms(install, root, tmp_path):
    login = "--mqtt", "mqtt://ears:hush@127.0.0.1:9"
    assert install(*login, "--room", "Kitchen", "--device", "hw:1", "--node", "k").returncode == 0
    for name in ("Living room", "Café"):
        assert install("--room", name, "--device", f"{CAMERA}/{name}").returncode == 0
    return {each["room"]: each for each in json_lines("rooms", "--root", root)}


def contents(root):
    return {
        file: file.read_bytes()
        for file in root.rglob("*")
        if file.is_file() and not file.is_symlink()
    }


def test_each_room_has_its_own_service_config_and_home(three_rooms, install, root):
    assert [each["service"] for each in three_rooms.values()][::2] == [
        "domact.service",
        "domact@living-room.service",
    ]
    assert len({each["home"] for each in three_rooms.values()}) == 3 and "s3cret" not in str(
        three_rooms
    )
    config = tomli.loads((root / "etc/domact/rooms/living-room.toml").read_text())
    assert config["mqtt_user"] == "ears" and "node" not in config
    for file, content in contents(root).items():
        assert not (re.search(b"s3cret|hush", content) and file.stat().st_mode & stat.S_IROTH), file

    before = contents(root)
    assert install().returncode == install("--room", "LIVING_ROOM").returncode == 0
    assert_one_line_error(install("--device", "hw:2"), "--room", "Café")
    assert_one_line_error(install("--room", "Hall"), "--device")
    assert contents(root) == before


def test_the_template_is_a_valid_unit(three_rooms, root, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    text = (root / "etc/systemd/system/domact@.service").read_text()
    assert (
        "run --config /etc/domact/rooms/%i.toml\n" in text and "Directory=domact-rooms/%i" in text
    )
    (unit := tmp_path / "domact@hall.service").write_text(text.replace("/opt/domact/bin", str(BIN)))
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], check=True)


def test_removing_a_room_leaves_the_others_alone(three_rooms, root):
    def uninstall(*flags):
        return edge("uninstall", "--root", root, "--no-broker", *flags)

    assert_one_line_error(uninstall(), "--room", "--all")
    assert_one_line_error(uninstall("--room", "hall"), "no room hall")
    before = contents(root)
    assert uninstall("--room", "kitchen", "--purge").returncode == 0
    assert before.keys() - contents(root).keys() == {root / "etc/domact/config.toml"}
    assert uninstall("--room", "café").returncode == 0
    assert [each["room"] for each in json_lines("rooms", "--root", root)] == ["Living room"]
    assert uninstall("--all", "--purge").returncode == 0
    assert not [file for file in root.rglob("*") if not file.is_dir()]


def test_commands_take_a_rooms_name_and_need_none_with_one(
    three_rooms, root, tmp_path, monkeypatch
):
    for name in ("DOMACT_CONFIG", "DOMACT_STATE_DIR"):
        monkeypatch.delenv(name)
    monkeypatch.setattr(rooms, "ROOT", root)
    monkeypatch.setattr(settings, "SYSTEM_CONFIG", root / "etc/domact/config.toml")
    for file in (root / "etc/domact").rglob("*.toml"):  # out of the real /var/lib
        text = re.sub(r"state_dir.*\n", "", file.read_text())
        file.write_text(f'{text}state_dir = "{tmp_path / file.stem}"\n')
    lessons = write(tmp_path / "lessons/piano/a.wav", piano(1)).parents[1]
    json_lines("teach", lessons, "--state-dir", tmp_path / "living-room", "--config", os.devnull)

    def listed(*flags):
        result = CliRunner().invoke(app, ["teach", "--list", *flags])
        return str(result.exception or result.output)

    assert "piano" in listed("--room", "living room") and "no home" in listed("--room", "Kitchen")
    assert "several rooms" in listed() and "no room hall" in listed("--room", "hall")
    for name in ("Kitchen", "Café"):
        edge("uninstall", "--root", root, "--no-broker", "--room", name)
    assert "piano" in listed()


def test_firmware_with_only_processed_channels_is_a_warning_with_its_cure(microphone, root):
    array = microphone(demo_sound("working", microphones=2), name="Array")
    options = "--mqtt", "off", "--device", "Array"
    doctor = edge("doctor", *options, env=array.environment)
    assert doctor.returncode == 0 and re.search("warn +microphone.*16k6ch", doctor.stdout)
    installed = edge("install", "--root", root, "--no-code", *options, env=array.environment)
    assert installed.returncode == 0 and "16k6ch" in installed.stderr

    switched_off = microphone(
        demo_sound("working", microphones=6) * [1, 1, 0, 0, 0, 0], name="Array"
    )
    assert "capture switch" in edge("doctor", *options, env=switched_off.environment).stdout


def test_a_voice_assistant_gets_channel_0_while_domact_hears_the_microphones(
    microphone, mosquitto, daemon, alsa_plugin
):
    """dsnoop takes only a real card, so the software device stands in for that one layer."""
    sound = demo_sound("working", microphones=6)
    sound[:, 0] = 0.25
    shared, voice, _, snippet = shared_devices(Hardware("ArrayUAC10"), 6, 16_000)
    device = microphone(sound, name=shared)
    config = Path(device.environment["ALSA_CONFIG_PATH"])
    own = config.with_name("assistant.conf")
    copy = shutil.copy(device.file, device.file.with_name("copy.raw"))
    own.write_text(
        config.read_text().replace(str(device.file), str(copy))
        + snippet.decode().partition("\n}\n")[2]
    )
    heard = mosquitto.start().subscribe()
    daemon(device, "--mqtt", mosquitto.url, name=shared)
    wait_until(lambda: heard.latest("health", "channels") == 4)

    record = [
        "arecord",
        "-q",
        "-D",
        voice,
        "-t",
        "raw",
        "-f",
        "S16_LE",
        "-r",
        "16000",
        "-c",
        "1",
        "-d",
        "2",
    ]
    mono = subprocess.check_output(record, env={**os.environ, "ALSA_CONFIG_PATH": str(own)})
    assert len(mono) == 64_000 and set(np.frombuffer(mono, "<i2").tolist()) == {8_192}
    wait_until(lambda: heard.latest("state", "activity") == "working")


def test_a_32_bit_system_on_a_64_bit_kernel_is_stopped_at_once(tmp_path):
    for name, answer in (("getconf", "32"), ("uname", "aarch64")):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {answer}")
        (tmp_path / name).chmod(0o755)
    setup = [Path(__file__).parents[1] / "script/setup", "run"]
    result = subprocess.run(
        setup, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, capture_output=True, text=True
    )
    assert_one_line_error(result, "64-bit")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_tensorrt_gets_no_int32_biases(tmp_path, monkeypatch):
    def int32_biases(provider):
        options = new_options()
        options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
        options.graph_optimization_level = (
            onnx_runtime.onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        )
        monkeypatch.setattr(onnx_runtime.onnxruntime, "SessionOptions", lambda: options)
        onnx_runtime.OnnxModel(Bundle().read("classifier.tensorrt.onnx"), [(provider, {})])
        tensors = onnx.load(tmp_path / "loaded.onnx").graph.initializer
        return sum(each.data_type == onnx.TensorProto.INT32 for each in tensors)

    new_options = onnx_runtime.onnxruntime.SessionOptions
    assert int32_biases(onnx_runtime.CPU) > 0 == int32_biases(onnx_runtime.TENSORRT)
