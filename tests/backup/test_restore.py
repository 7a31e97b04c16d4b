"""What `restore` keeps, mends and refuses."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tomli

from domact_edge.core.errors import DomactError
from domact_edge.install.home_settings import locate
from domact_edge.install.layout import Root
from domact_edge.install.restore import restore
from domact_edge.storage import archive
from domact_edge.storage.home import Home
from rig import (
    assert_one_line_error,
    edge,
    json_lines,
    succeed,
)
from stepped import stored_bytes
from stored_homes import tables, taught_in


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
    shutil.copytree(Path(__file__).parents[1] / "homes/1", old := tmp_path / "old")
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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_restores_a_home_that_the_service_can_use(taught, home):
    home.mkdir()
    os.chown(home, 2718, 2718)
    restore_here((taught / "backup.tar").read_bytes(), home)
    for path in home.rglob("*"):
        status = path.stat()
        assert (status.st_uid, status.st_gid, status.st_mode & 0o667) == (2718, 2718, 0o660)
