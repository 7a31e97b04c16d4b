import os
import subprocess
from functools import partial
from pathlib import Path

import pytest

from cameras import MEDIAMTX, RtspServer
from rig import BIN, FakeMicrophone, House, Mosquitto, build_alsa_plugin, demo_sound

TEST_DATA = os.environ.get("DOMACT_TEST_DATA")


@pytest.fixture(autouse=True, scope="session")
def apart_from_the_users_own(tmp_path_factory):
    """No test reads the settings of an installed domact, or writes to its folders."""
    folder = tmp_path_factory.mktemp("user")
    (folder / "empty.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DOMACT_")]:
            patch.delenv(name)
        patch.setenv("DOMACT_CONFIG", str(folder / "empty.toml"))
        patch.setenv("DOMACT_SOUND_MODEL", "off")  # so that `install` never tries its hub
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        patch.setenv("OMP_NUM_THREADS", "1")  # the tests themselves run side by side
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a home of its own."""
    monkeypatch.setenv("DOMACT_STATE_DIR", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def optional_data():
    return Path(TEST_DATA).resolve() if TEST_DATA else None


@pytest.fixture(scope="session")
def data(optional_data):
    return optional_data or pytest.skip("DOMACT_TEST_DATA names no folder of recordings")


@pytest.fixture
def mosquitto(tmp_path):
    """Not yet started."""
    broker = Mosquitto(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def rtsp(tmp_path):
    """An RTSP server, not yet started."""
    if not MEDIAMTX:
        pytest.skip("mediamtx is not installed")
    yield (server := RtspServer(tmp_path))
    server.stop()


@pytest.fixture(scope="session")
def alsa_plugin(tmp_path_factory):
    return build_alsa_plugin(tmp_path_factory.mktemp("alsa"))


@pytest.fixture
def microphone(tmp_path, alsa_plugin):
    return partial(FakeMicrophone, tmp_path, alsa_plugin)


@pytest.fixture
def daemon(tmp_path):
    """Starts `domact-edge run`. The process's `log` is the file that takes its stderr."""
    started = []

    def start(device, *arguments, name="mic", wrapper=()):
        log = tmp_path / f"daemon-{len(started)}.log"
        command = [*wrapper, BIN / "domact-edge", "run", "--device", name, *map(str, arguments)]
        with log.open("w") as file:
            process = subprocess.Popen(
                command, env=device.environment, stdout=subprocess.DEVNULL, stderr=file
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        process.terminate()
        process.wait(10)


@pytest.fixture
def quick_house(microphone, mosquitto, daemon):
    """A running daemon, whose microphone plays typing at ten times its speed."""
    return House(microphone(demo_sound("working")), mosquitto, daemon)
