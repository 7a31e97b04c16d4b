import os
from contextlib import closing

import pytest

from domact_edge.storage.home import Home
from rig import (
    piano,
    succeed,
    write,
)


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
