"""The daemon as a service: its unit, its watchdog, its secrets, and what it touches."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from domact_edge.cli.password import without_password
from rig import BIN, children, demo_sound, edge, json_lines, wait_until, write

UNIT = Path(__file__).parents[1] / "systemd" / "domact.service"
LOGIN = "ears", "s3cret p@ss"


def test_the_unit_is_valid_and_sandboxed(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    (unit := tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/domact/bin", str(BIN)))
    for check in (
        ["verify", "--recursive-errors=no"],
        ["security", "--offline=true", "--threshold=20"],
    ):
        result = subprocess.run(["systemd-analyze", *check, unit], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")


def test_systemd_hears_that_it_is_ready_alive_and_refused(microphone, mosquitto, daemon, tmp_path):
    mosquitto.with_login(*LOGIN)
    device = microphone(demo_sound("working"))
    device.marker("unplugged").touch()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{tmp_path}"[:100])
        manager.settimeout(30)
        # As a service has it: no login, home folder or desktop sound server.
        kept = "ALSA_CONFIG_PATH", "DOMACT_CONFIG", "DOMACT_STATE_DIR", "PATH"
        device.environment = {name: device.environment[name] for name in kept}
        device.environment |= {"NOTIFY_SOCKET": f"@{tmp_path}"[:100], "WATCHDOG_USEC": "2000000"}
        process = daemon(device, "--mqtt", mosquitto.url, "--mqtt-user", "ears")

        def hear(*words):
            wait_until(lambda: all(map(manager.recv(4096).decode().__contains__, words)))

        hear("READY=1", "is missing", "refused the login")
        device.marker("unplugged").unlink()
        for _ in range(3):
            hear("WATCHDOG=1", "STATUS=listening")
        findings = edge("doctor", env=device.environment)
        assert findings.returncode == 1 and re.search("FAILED broker.*refused", findings.stdout)
        process.terminate()
        hear("STOPPING=1")
    assert process.log.read_text().count("refused the login") == 1


@pytest.mark.parametrize("in_address", [False, True])
def test_a_password_shows_in_no_process_or_log(microphone, mosquitto, daemon, in_address):
    mosquitto.with_login(*LOGIN)
    heard = mosquitto.subscribe(LOGIN)
    flags = "--mqtt", mosquitto.url, "--mqtt-user", LOGIN[0], "--mqtt-password", LOGIN[1]
    if in_address:
        flags = ("--mqtt=" + mosquitto.url.replace("//", "//ears:s3cret%20p%40ss@"),)
    process = daemon(microphone(demo_sound("working")), *flags)
    wait_until(lambda: heard.on("window"))
    assert (
        "s3cret" not in Path(f"/proc/{process.pid}/cmdline").read_text() + process.log.read_text()
    )


def test_other_arguments_pass_the_password_filter_unchanged():
    arguments = ["teach", "--activity", "a:b@c", "--mqtt-password-file=x", "--mqtt"]
    assert without_password(arguments) == (arguments, {})


@pytest.mark.parametrize("from_a_stream", [False, True])
def test_it_connects_only_to_its_broker_and_stream_and_writes_only_in_its_home(
    microphone, mosquitto, daemon, home, tmp_path, request, from_a_stream
):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    # The unit hides /dev/shm. Outside it, the JACK library in PortAudio keeps a database there.
    allowed = str(home), "/dev/null", f"/dev/shm/jack_db-{os.getuid()}"
    heard, device = mosquitto.start().subscribe(), microphone(demo_sound("working"))
    # An installed package is compiled already, and the service cannot write beside it.
    device.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    device.environment.pop("ORT_DISABLE_TELEMETRY", None)
    strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-y",
        "--status=!unfinished",
        "-e",
        "trace=%file,%network",
        "-o",
        tmp_path / "trace",
    ]
    name, expected = "mic", {str(mosquitto.port)}
    if from_a_stream:
        server = request.getfixturevalue("rtsp").start()
        name = server.publish("cam", demo_sound("working", microphones=1), "aac", video=True)
        expected.add(str(server.port))
    tracer = daemon(device, "--mqtt", mosquitto.url, name=name, wrapper=strace)
    wait_until(lambda: len(heard.on("window")) >= 2, 120)
    heard.client.publish(heard.messages[-1].topic.rpartition("/")[0] + "/set/discover", "")
    wait_until(lambda: len(heard.on("result")) == 2)
    os.kill(children(tracer)[0], signal.SIGTERM)
    assert tracer.wait(20) == 0

    trace = (tmp_path / "trace").read_text()
    hosts = re.findall(r'(?:connect|sendto|sendmm?sg)\(.*inet_addr\("([^"]+)', trace)
    assert set(hosts) == {"127.0.0.1"} and "sin6_" not in trace
    # paho wakes its own thread through a pair of sockets on loopback.
    own_ports = re.findall(r"getsockname.*htons\((\d+)", trace)
    ports = set(re.findall(r"(?:connect|sendto)\(.*htons\((\d+)", trace)) - set(own_ports)
    assert ports == expected
    changes = (
        r"O_WRONLY|O_RDWR|O_CREAT| (?:mkdir|rename|unlink|link|symlink|f?chmod|truncate)(?:at2?)?\("
    )
    written = {
        re.search(r'"([^"]*)"', line)[1]
        for line in trace.splitlines()
        if re.search(changes, line) and not re.search("ENOENT|EACCES", line)
    }
    assert str(home / "home.sqlite") in written
    assert {path for path in written if not path.startswith(allowed)} == set()


def test_two_default_installs_coexist(mosquitto, tmp_path):
    heard, recording = (
        mosquitto.start().subscribe(),
        write(tmp_path / "a.wav", demo_sound("working")),
    )
    for folder in "ab":
        json_lines(
            "run", "--input", recording, "--mqtt", mosquitto.url, "--state-dir", tmp_path / folder
        )
    wait_until(lambda: heard.on("status").count("offline") == 2)
    assert len({m.topic for m in heard.messages if m.topic.endswith(("/state", "/config"))}) == 4
    ids = [
        {each["unique_id"] for each in config["components"].values()}
        for config in heard.on("config")
    ]
    assert not ids[0] & ids[-1]
