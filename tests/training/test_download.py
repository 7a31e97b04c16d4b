import hashlib
import shutil
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from domact_edge.core.errors import DomactError
from domact_training.data import dcase, download
from domact_training.data.datasets import read_clips
from rig import command


@pytest.fixture
def server(tmp_path):
    """Stands for Zenodo, on loopback."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path.rpartition("/")[2])

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever).start()
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", asked
        yield server
        server.shutdown()


@pytest.fixture
def archives(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "RETRIES", 0)
    monkeypatch.setattr(download, "UNPACKED_BYTES", 100)
    monkeypatch.setattr(download, "AUDIO_ARCHIVE_BYTES", 100)
    (served := tmp_path / "served/record/7/files").mkdir(parents=True)
    made = []
    for name, member in [("meta", "meta.txt"), ("audio.1", "audio/a.wav")]:
        with zipfile.ZipFile(path := served / f"set.{name}.zip", "w") as archive:
            archive.writestr(f"{dcase.DEVELOPMENT}/{member}", "audio/a.wav\teating\ts1\n")
        made.append(download.Archive(path.name, "7", hashlib.md5(path.read_bytes()).hexdigest()))
    return made


def test_a_download_is_checked_and_goes_on_where_it_stopped(server, archives, tmp_path):
    audio, folder = tmp_path / "served/record/7/files/set.audio.1.zip", tmp_path / "data"
    whole = audio.read_bytes()
    audio.unlink()
    with pytest.raises(DomactError, match="404; run the command again"):
        download.download(archives, folder, server.url)
    audio.write_bytes(whole[:-9])
    with pytest.raises(DomactError, match="checksum"):
        download.download(archives, folder, server.url)
    audio.write_bytes(whole)
    for _ in range(2):
        download.download(archives, folder, server.url)
    assert server.asked == ["set.meta.zip"] + ["set.audio.1.zip"] * 3
    assert [clip.activity for clip in read_clips(folder)] == ["eating"]
    assert (folder / dcase.DEVELOPMENT / "audio/a.wav").exists() and not [*folder.rglob("*.zip")]


def test_too_little_space_is_found_first(server, archives, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "UNPACKED_BYTES", shutil.disk_usage(tmp_path).total)
    with pytest.raises(DomactError, match="GB free"):
        download.download(archives, tmp_path / "data", server.url)
    assert not server.asked


def test_the_command_shows_the_licence_and_knows_the_archives(server, tmp_path):
    assert [len(download.archives_of(name)) for name in (dcase.DEVELOPMENT, dcase.EVALUATION)] == [
        25,
        25,
    ]
    result = command("domact-train", "download", tmp_path, "--server", server.url, "--yes")
    assert "non-commercial" in result.stdout
    assert result.returncode == 1 and "Traceback" not in result.stderr
