"""`backup` and `restore`, through the commands."""

import gzip
import io
import json
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import tarfile
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tomli

from domact_edge.control import requests
from domact_edge.core.errors import DomactError
from domact_edge.install.home_settings import locate
from domact_edge.install.layout import Root
from domact_edge.install.restore import restore
from domact_edge.models.bundle import Bundle
from domact_edge.storage import archive, snapshot
from domact_edge.storage.database import Database
from domact_edge.storage.home import Home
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
    write,
)
from stepped import Stepped, discovered, stored_bytes

CAMERA = "rtsp://admin:s3cret@127.0.0.1:9/main"
EARLIER_HISTORY = "history", "--since", "2026-05-01", "--until", "2026-05-06"


@pytest.fixture(autouse=True)
def no_shared_config(monkeypatch):
    """A restore writes the config that it is given."""
    monkeypatch.setenv("DOMACT_CONFIG", os.devnull)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A home with a lesson and a clip, and its backup."""
    folder = tmp_path_factory.mktemp("taught")
    write(folder / "lessons/piano/a.wav", piano(2))
    options = "--state-dir", folder / "home", "--config", os.devnull
    succeed("domact-edge", "teach", folder / "lessons", *options)
    write(folder / "home/recordings/caf%2Eé/20260504-120000.wav", piano(1)[:800])
    succeed("domact-edge", "backup", folder / "backup.tar", *options)
    return folder


@pytest.fixture
def other_home(home):
    """The test's own home, with a lesson of `drums`."""
    with closing(Home(home, writable=True)) as opened:
        opened.examples.add_to_lesson(b"", opened.lessons.add("drums", "folder", 0, None))
    return home


def tables(folder):
    with closing(sqlite3.connect(folder / "home.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}


def taught_in(folder):
    with closing(Home(folder)) as home:
        return [lesson.activity for lesson in home.lessons.all()]


def restore_here(content, folder):
    target = locate(Root(Path("/")), folder, None, None)
    return restore(archive.Reader(io.BytesIO(content), "it"), target, True)


def rewritten(source, change, label=None):
    """A backup with right checksums, whose files `change` has edited by name."""
    with tarfile.open(source) as tar:
        files = {each.name.partition("/")[2]: tar.extractfile(each).read() for each in tar}
    del files["label.json"], files["checksums.json"]
    change(files)
    with (target := source.with_name("rewritten.tar")).open("wb") as file:
        writer = archive.Writer(file, label or archive.Label(0, "home"))
        for name, content in files.items():
            writer.add(name, content)
        writer.finish()
    return target.read_bytes()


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


def test_the_copy_is_consistent_and_never_makes_a_writer_wait(tmp_path, monkeypatch):
    """Each write moves a unit between far rows in the middle of a pass, and may not wait at all."""
    db, rng, real = Database(path := tmp_path / "db"), np.random.default_rng(0), os.pread
    db.run("CREATE TABLE t (units, filler)")
    with db.transaction():
        for _ in range(300):
            db.run("INSERT INTO t VALUES (1, zeroblob(3000))")
    db.run("PRAGMA busy_timeout = 0")
    changes = ["move", "grow", "shrink", "move"]

    def write_then_read(descriptor, size, offset):
        if offset == 4 * snapshot.BLOCK_BYTES and changes:
            with db.transaction():
                db.run("UPDATE t SET units = units + 1 WHERE rowid = ?", int(rng.integers(1, 9)))
                db.run("UPDATE t SET units = units - 1 WHERE rowid = 290")
                if (change := changes.pop(0)) == "grow":
                    db.run("INSERT INTO t VALUES (0, zeroblob(500000))")
            if change == "shrink":
                db.run("DELETE FROM t WHERE rowid > 300")
                db.run("VACUUM")
        return real(descriptor, size, offset)

    monkeypatch.setattr(snapshot, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(os, "pread", write_then_read)
    with (tmp_path / "copy").open("wb") as copy:
        size, _ = snapshot.copy_database(path, copy)
    assert not changes and size == path.stat().st_size
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()


def test_a_write_under_way_is_waited_for(tmp_path):
    db = Database(path := tmp_path / "db")
    db.run("CREATE TABLE t (filler)")
    db.run("BEGIN")
    db.run("INSERT INTO t VALUES (zeroblob(2000000))")  # too large for the cache, so half written
    threading.Timer(0.2, db.run, ["ROLLBACK"]).start()
    with (tmp_path / "copy").open("wb") as copy:
        snapshot.copy_database(path, copy)
    assert (tmp_path / "copy").stat().st_size < 20_000


def test_what_is_replaced_can_be_restored_and_is_forgotten(taught, other_home):
    (result,) = json_lines("restore", taught / "backup.tar")
    assert taught_in(other_home) == ["piano"]
    assert tables(other_home) == tables(taught / "home")
    assert (other_home / "recordings/caf%2Eé/20260504-120000.wav").exists()
    succeed("domact-edge", "restore", result["kept"])
    assert taught_in(other_home) == ["drums"]
    (left := other_home / ".domact-staging-restore/home").mkdir(parents=True)  # by a killed one
    shutil.copy(taught / "home/home.sqlite", left)
    succeed("domact-edge", "forget", "--everything")
    assert b"drums" not in stored_bytes(other_home) and b"piano" not in stored_bytes(other_home)


def test_settings_are_kept_even_with_no_home(taught, home, tmp_path):
    (config := tmp_path / "my.toml").write_text("hop = 2\n")
    options = "--config", config
    succeed("domact-edge", "backup", tmp_path / "a.tar", "--state-dir", taught / "home", *options)
    config.write_text("hop = 7\n")
    (result,) = json_lines("restore", tmp_path / "a.tar", *options)
    assert tomli.loads(config.read_text())["hop"] == 2
    succeed("domact-edge", "restore", result["kept"], *options)
    assert tomli.loads(config.read_text())["hop"] == 7 and not taught_in(home)


def test_a_restore_does_not_open_a_muted_microphone(taught, other_home):
    with closing(Home(other_home, writable=True)) as opened:
        opened.state.mute = "locked"
    assert restore_here((taught / "backup.tar").read_bytes(), other_home).muted


def test_a_damaged_home_is_replaced_and_kept(taught, other_home):
    (other_home / "home.sqlite").write_bytes(b"rotten" * 999)
    (other_home / "home.sqlite-journal").write_bytes(b"stale" * 999)
    kept = restore_here((taught / "backup.tar").read_bytes(), other_home).kept
    assert taught_in(other_home) == ["piano"] and b"rotten" * 999 in kept.read_bytes()


def test_a_home_that_had_rotted_is_restored_as_far_as_it_can_be_read(taught, home, tmp_path):
    shutil.copytree(taught / "home", rotten := tmp_path / "rotten")
    with closing(sqlite3.connect(rotten / "home.sqlite")) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'journal'").fetchone()
    with (rotten / "home.sqlite").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"rot" * 100)
    succeed("domact-edge", "backup", backup := tmp_path / "rotten.tar", "--state-dir", rotten)
    assert "damaged when it was backed up" in succeed("domact-edge", "restore", backup).stderr
    assert tables(home)["examples"] == tables(taught / "home")["examples"]


def test_the_homes_copy_stands_in_for_a_bundle_that_the_config_names(taught, home, tmp_path):
    source, config = Path(shutil.copy(taught / "backup.tar", tmp_path)), b'model = "/gone/bundle"'
    content = rewritten(source, lambda files: files.update({"settings/config.toml": config}))
    assert "model" not in tomli.loads(restore_here(content, home).config.read_text())
    with closing(Home(home)) as restored:
        assert (home / restored.state.bundles.chosen / "manifest.json").exists()


def test_a_released_home_is_restored_and_migrated(tmp_path, home):
    shutil.copytree(Path(__file__).parent / "homes/1", old := tmp_path / "old")
    succeed("domact-edge", "backup", file := tmp_path / "old.tar", "--state-dir", old)
    restore_here(file.read_bytes(), home)
    assert taught_in(home) == taught_in(old) != []


def test_bad_backups_are_refused_and_change_nothing(taught, other_home, tmp_path):
    source = Path(shutil.copy(taught / "backup.tar", tmp_path))
    good, rng, before = (
        source.read_bytes(),
        np.random.default_rng(0),
        stored_bytes(tmp_path / "home"),
    )

    def newer_schema(files):
        files["home.sqlite"] = files["home.sqlite"][:63] + b"\x63" + files["home.sqlite"][64:]

    def newer_bundle(files):
        name = next(name for name in files if name.endswith("manifest.json"))
        files[name] = json.dumps(json.loads(files[name]) | {"format": 99}).encode()

    def foreign_database(files):
        with closing(sqlite3.connect(tmp_path / "foreign")) as db:
            db.execute("CREATE TABLE songs (name)")
        files["home.sqlite"] = (tmp_path / "foreign").read_bytes()

    with tarfile.open(source) as tar:
        places = [each.offset_data + rng.integers(each.size) for each in tar.getmembers()[1:]]
    link = tarfile.TarInfo("domact-backup/home.sqlite")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "escaped")
    escapes = (
        "../../../escaped",
        "settings/../../../../escaped",
        "recordings/../20260504-120000.wav",
    )
    cases = {
        "not a domact backup": [b"", b"hello" * 999, (taught / "home/home.sqlite").read_bytes()],
        "damaged": [
            *(good[:size] for size in (1024, 5000, len(good) // 2, len(good) - 2048)),
            *(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in places),
            good[:1024] + link.tobuf() + good[1024:],
            *(rewritten(source, lambda files, n=name: files.update({n: b"x"})) for name in escapes),
            good[:1024] + tarfile.TarInfo(str(tmp_path / "escaped")).tobuf() + good[1024:],
            rewritten(source, lambda files: files.pop("home.sqlite")),
            rewritten(source, foreign_database),
        ],
        "newer domact": [
            rewritten(source, newer_schema),
            rewritten(source, newer_bundle),
            rewritten(source, lambda _: None, archive.Label(0, "home", format=2)),
        ],
        "unknown key": [
            rewritten(source, lambda files: files.update({"settings/config.toml": b"colour = 1"}))
        ],
    }
    for words, contents in cases.items():
        for content in contents:
            with pytest.raises(DomactError, match=words):
                restore_here(content, other_home)
            assert stored_bytes(other_home) == before
    assert not list(tmp_path.rglob("escaped"))
    source.write_bytes(good[:5000])
    assert_one_line_error(edge("restore", source, "--state-dir", tmp_path / "new"), str(source))
    assert not (tmp_path / "new").exists()


KILLED = """
import os, shutil, sys
from pathlib import Path
from domact_edge.cli.app import app
import domact_edge.install.restore

for step in range(999):
    shutil.copytree(sys.argv[2], folder := f"{sys.argv[2]}-{step}")
    if not (child := os.fork()):
        steps = iter(range(step))
        sys.addaudithook(lambda event, _: event == "os.rename" and next(steps, None) is None
            and os.kill(os.getpid(), 9))
        app(["restore", sys.argv[1], "--state-dir", folder], standalone_mode=False)
        os._exit(0)
    if not os.waitpid(child, 0)[1]:
        break
"""


def test_a_restore_that_is_killed_at_any_step_leaves_a_whole_home(taught, other_home, tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, taught / "backup.tar", other_home], check=True)
    *killed, finished = sorted(tmp_path.glob("home-*"))
    assert len(killed) >= 4 and taught_in(finished) == ["piano"]
    for folder in killed:
        assert tables(folder) == tables(other_home)
        restore_here((taught / "backup.tar").read_bytes(), folder)
        assert tables(folder) == tables(taught / "home")
        assert not list(folder.glob(".domact-staging-*")) + list(folder.glob("*.unfinished"))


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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_restores_a_home_that_the_service_can_use(taught, home):
    home.mkdir()
    os.chown(home, 2718, 2718)
    restore_here((taught / "backup.tar").read_bytes(), home)
    for path in home.rglob("*"):
        status = path.stat()
        assert (status.st_uid, status.st_gid, status.st_mode & 0o667) == (2718, 2718, 0o660)
