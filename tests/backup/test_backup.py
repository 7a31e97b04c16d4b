"""`backup` and `restore`, through the commands."""

import gzip
import json
import os
import shutil
import signal
import stat
import subprocess
import tarfile
from pathlib import Path

import tomli

from domact_edge.control import requests
from domact_edge.models.bundle import Bundle
from rig import (
    BIN,
    assert_one_line_error,
    children,
    demo_sound,
    edge,
    json_lines,
    other_weights,
    piano,
    succeed,
    wait_until,
)
from stepped import Stepped, discovered
from stored_homes import tables, taught_in

CAMERA = "rtsp://admin:s3cret@127.0.0.1:9/main"
EARLIER_HISTORY = "history", "--since", "2026-05-01", "--until", "2026-05-06"


def test_a_backup_during_a_lesson_and_a_discovery_moves_to_a_new_card(
    home, microphone, mosquitto, daemon, tmp_path
):
    stepped = Stepped(home)
    stepped.ask(requests.UseBundle(str(other_weights(tmp_path / "other"))))
    sound = demo_sound("working", "vacuum_cleaner").reshape(2, 1, -1, 4).repeat(20, axis=1)
    stepped.play(sound.reshape(-1, 4)).play(piano(2)).ask(requests.TeachRecent("piano", 0.3))
    (cluster, *_) = stepped.ask(discovered(stepped.learner, 2)).details["clusters"]
    stepped.ask(requests.NameCluster(cluster["id"], "typing"))
    stepped.close()
    login = "ears", "p@ss wörd"
    secret, config = mosquitto.with_login(*login), tmp_path / "kitchen.toml"
    config.write_text(
        f'# mine\nmqtt = "{mosquitto.url}"\nmqtt_user = "ears"\nmqtt_password_file = "{secret}"\n'
        'room = "Kitchen"\nhold_minutes = 3\n'
    )
    heard, device = mosquitto.subscribe(login), microphone(demo_sound("working"))
    process = daemon(device, "--config", config)
    wait_until(lambda: heard.events("activity_started"))
    prefix = next(m.topic for m in heard.messages if m.topic.endswith("/state"))[: -len("state")]
    heard.client.publish(prefix + "set/teach", json.dumps({"activity": "sewing", "minutes": 60}))
    wait_until(lambda: (heard.latest("teaching", "windows") or 0) >= 2)
    capture = set(children(process))
    heard.client.publish(prefix + "set/discover", "2")
    (discovery,) = wait_until(lambda: set(children(process)) - capture)
    wait_until(lambda: b"discover" in Path(f"/proc/{discovery}/cmdline").read_bytes().split(b"\0"))
    os.kill(discovery, signal.SIGSTOP)  # so that it is surely still under way
    before, windows = tables(home), len(heard.on("window"))

    succeed("domact-edge", "backup", file := tmp_path / "kitchen.tar", "--config", config)

    os.kill(discovery, signal.SIGCONT)
    wait_until(lambda: any("found" in each["message"] for each in heard.on("result")))
    assert heard.latest("teaching", "learning") == "sewing"
    assert all(not each["dropped_s"] and not each["notice"] for each in heard.on("health"))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert_one_line_error(edge("restore", file), "running", "stop it")
    process.terminate()
    process.wait()
    episodes = json_lines(*EARLIER_HISTORY)
    shutil.rmtree(home)
    secret.unlink()

    # The new card has already run by itself, as it has after `install`.
    card, config = tmp_path / "card", tmp_path / "new/config.toml"
    address = mosquitto.url.replace("//", f"//{':'.join(login)}@")
    process = daemon(device, "--state-dir", card, "--mqtt", address)
    wait_until(lambda: sum(t.endswith("/config") for t in mosquitto.retained(login)) == 2)
    process.terminate()
    process.wait()
    succeed("domact-edge", "restore", file, "--state-dir", card, "--config", config)

    after = tables(card)
    for name in ("lessons", "clusters"):
        assert after[name] == before[name]
    assert taught_in(card) == ["piano", "typing", "sewing"]
    assert {row[0] for row in before["examples"]} <= {row[0] for row in after["examples"]}
    assert len(after["journal"]) >= 40 + windows  # also those that were only in memory
    assert len(episodes) >= 2 and episodes == json_lines(*EARLIER_HISTORY, "--state-dir", card)
    assert len(after["episodes"]) > len(episodes)  # also the one that was going on
    values = tomli.loads(text := config.read_text())
    assert text.startswith("# mine") and values["hold_minutes"] == 3
    assert stat.S_IMODE(Path(values["mqtt_password_file"]).stat().st_mode) == 0o600

    heard.messages.clear()
    device.environment.pop("DOMACT_STATE_DIR")
    daemon(device, "--config", config)
    wait_until(lambda: heard.events("activity_started"))
    assert not heard.events("activity_ended")
    assert heard.latest("health", "model") == Bundle(tmp_path / "other").id
    topics = set(mosquitto.retained(login))
    assert {topic for topic in topics if not topic.startswith(prefix)} == {
        f"homeassistant/device/domact_{prefix.split('/')[1]}/config"
    }


def test_only_a_backup_of_the_same_home_is_replaced(taught, other_home, tmp_path):
    file = Path(shutil.copy(taught / "backup.tar", tmp_path))
    assert_one_line_error(edge("backup", file), "not a backup of this home", "--force")
    assert_one_line_error(edge("backup", other_home / "home.sqlite", "--force"), "another name")
    assert_one_line_error(edge("backup", tmp_path), "not a file")
    assert file.read_bytes() == (taught / "backup.tar").read_bytes()
    succeed("domact-edge", "backup", file, "--state-dir", taught / "home", "--no-recordings")
    with tarfile.open(file) as tar:
        assert not [name for name in tar.getnames() if name.endswith(".wav")]


def test_a_full_disk_keeps_the_last_backup(taught, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    file = Path(shutil.copy(taught / "backup.tar", folder))
    limited = "prlimit", "--fsize=100000", BIN / "domact-edge", "backup", file
    result = subprocess.run(
        [*limited, "--state-dir", taught / "home"], capture_output=True, text=True
    )
    assert_one_line_error(result, "cannot write", str(file))
    assert list(folder.iterdir()) == [file]
    assert file.read_bytes() == (taught / "backup.tar").read_bytes()


def test_a_backup_passes_through_pipes(taught, home):
    def piped(*arguments, content=None):
        command = [BIN / "domact-edge", *arguments]
        return subprocess.run(command, input=content, capture_output=True, check=True).stdout

    content = piped("backup", "-", "--state-dir", taught / "home")
    piped("restore", "-", content=gzip.compress(content, 1))
    assert tables(home) == tables(taught / "home")


def test_rooms_are_restored_with_their_settings(taught, tmp_path, monkeypatch):
    def on(card, *arguments):
        return edge(*arguments, "--root", tmp_path / card)

    def install(card, *flags):
        assert on(card, "install", "--no-code", "--no-checks", *flags).returncode == 0

    monkeypatch.delenv("DOMACT_STATE_DIR")
    monkeypatch.delenv("DOMACT_CONFIG")
    (array := tmp_path / "mine.toml").write_text("channels = 2\nmicrophones = [0, 1]\n")
    install(
        "old", "--mqtt", "mqtt://ears:hush@127.0.0.1:9", "--room", "Kitchen", "--device", "hw:1"
    )
    install("old", "--room", "Hall", "--device", CAMERA, "--array", array)
    shutil.copytree(taught / "home", tmp_path / "old/var/lib/domact-rooms/hall")
    file = tmp_path / "hall.tar"
    assert_one_line_error(on("old", "backup", file), "Kitchen, Hall")
    assert on("old", "backup", file, "--room", "hall").returncode == 0
    assert_one_line_error(on("old", "restore", file, "--room", "Kitchen"), "another room")

    install("new", "--mqtt", "mqtt://ears:other@127.0.0.1:9", "--room", "Den", "--device", "hw:2")
    assert_one_line_error(on("new", "restore", file), "backup of Hall", "install")
    install("new", "--room", "Hall", "--device", "hw:3")
    assert on("new", "restore", file).returncode == 0

    etc = tmp_path / "new/etc/domact"
    values = tomli.loads((etc / "rooms/hall.toml").read_text())
    assert values == tomli.loads((tmp_path / "old/etc/domact/rooms/hall.toml").read_text()) | {
        "mqtt_password_file": "/etc/domact/rooms/hall.mqtt-password"
    }
    assert (etc / "rooms/hall.mqtt-password").read_text() == "hush\n"
    assert (etc / "mqtt-password").read_text() == "other\n"  # the other room's
    assert (etc / "arrays/mine.toml").read_text() == array.read_text()
    for secret in ("rooms/hall.toml", "rooms/hall.mqtt-password"):
        assert not (etc / secret).stat().st_mode & stat.S_IROTH
    assert taught_in(tmp_path / "new/var/lib/domact-rooms/hall") == ["piano"]

    den = (etc / "config.toml").read_bytes()
    assert on("new", "restore", file, "--room", "Den", "--no-settings").returncode == 0
    assert on("new", "restore", file, "--state-dir", tmp_path / "elsewhere").returncode == 0
    assert (etc / "config.toml").read_bytes() == den
    assert taught_in(tmp_path / "new/var/lib/domact") == ["piano"]
    assert tomli.loads((tmp_path / "elsewhere/restored.toml").read_text())["device"] == CAMERA
