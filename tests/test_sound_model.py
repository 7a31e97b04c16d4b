"""The sound model: fetching it from a local server, and what it adds to a home."""

import io
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import soundfile
import tomli

from domact_edge.adaptation.second_opinion import SecondOpinion
from domact_edge.audio.sources import Heard
from domact_edge.audio.windows import loop
from domact_edge.core.activities import ACTIVITIES
from domact_edge.models.outputs import ModelOutputs
from domact_edge.models.sound_model import TABLE, SoundModel
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from domact_training.data.datasets import read_clips
from rig import assert_one_line_error, demo_sound, edge, json_lines, payloads, piano, write


@pytest.fixture
def yamnet(data):
    return data / "yamnet/yamnet.tflite"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves a file on loopback, packed as the real hub packs it, and gives its address."""
    monkeypatch.delenv("DOMACT_SOUND_MODEL")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def serve(content):
        with tarfile.open(tmp_path / "download", "w:gz") as archive:
            (member := tarfile.TarInfo("1.tflite")).size = len(content)
            archive.addfile(member, io.BytesIO(content))
        return f"http://127.0.0.1:{server.server_port}/download"

    yield serve
    server.shutdown()


def health_of(tmp_path, *options):
    recording = write(tmp_path / "a.wav", demo_sound("working"))
    return payloads(json_lines("run", "--input", recording, *options), "health")[-1]


def test_a_download_that_is_wrong_or_missing_is_refused(hub, home):
    url = hub(b"something else")
    assert_one_line_error(edge("model", "fetch", "--mirror", url), "by its hash")
    assert_one_line_error(edge("model", "fetch", "--mirror", f"{url}s"), "cannot download")
    assert not home.exists()
    assert "model fetch" in edge("doctor", "--mqtt", "off", "--device", "none").stdout


def test_a_fetched_model_is_used_unless_it_is_off_or_damaged(hub, yamnet, home, tmp_path):
    assert not health_of(tmp_path)["sound_model"]
    json_lines("model", "fetch", "--mirror", hub(yamnet.read_bytes()))
    assert health_of(tmp_path)["sound_model"] and json_lines("model")[0]["sound_model"]
    assert not health_of(tmp_path, "--sound-model", "off")["sound_model"]
    assert health_of(tmp_path, "--sound-model", tmp_path / "download")["sound_model"]

    (home / "yamnet.tflite").write_bytes(yamnet.read_bytes()[:1_000_000])
    health = health_of(tmp_path, "--state-dir", home)
    assert not health["sound_model"] and "model fetch" in health["notice"]
    assert_one_line_error(edge("run", "--demo", "--sound-model", home / "yamnet.tflite"), "damaged")


def test_install_downloads_it_and_goes_on_if_it_cannot(hub, yamnet, tmp_path):
    def install(root, *options):
        flags = "--no-code", "--no-checks", "--mqtt", "off", "--device", "none"
        assert edge("install", "--root", tmp_path / root, *flags, *options).returncode == 0
        return [file.parent.name for file in (tmp_path / root).rglob("yamnet.tflite")]

    assert install("a", "--mirror", hub(b"wrong")) == []
    assert install("b", "--mirror", hub(yamnet.read_bytes())) == ["domact"]
    assert install("c", "--sound-model", yamnet) == ["domact"]
    assert "/etc/domact/yamnet.tflite" in (tmp_path / "c/etc/domact/config.toml").read_text()


def test_the_table_names_real_classes_once_and_covers_every_activity(yamnet):
    groups = tomli.loads(TABLE.read_text())["group"]
    classes = [name for group in groups for name in group["classes"]]
    assert len(set(classes)) == len(classes) and set(classes) <= set(
        SoundModel.read(yamnet).class_names
    )
    assert {name for group in groups for name in group["activities"]} == set(ACTIVITIES)


def test_it_decides_a_close_call_and_leaves_other_labels_alone():
    second_opinion = SecondOpinion(
        ["cooking", "Dish washing", "piano"], ["Sizzle", "Water", "Piano"]
    )
    unused = np.zeros(1, "f4")
    outputs = ModelOutputs(np.float32([0.4, 0.3, 0.3]), *[unused] * 4, np.float32([0, 0.6, 0.9]))
    cooking, dishes, other = second_opinion(outputs).scores
    assert dishes > 0.5 > cooking and other == pytest.approx(0.3) == 1 - cooking - dishes


def test_it_hears_alike_at_any_gain_and_order_and_rests_in_an_empty_room(yamnet, data):
    listener = Learner(Home(), sound_model=str(yamnet)).listener()
    clip = next(each for each in read_clips(data / "sounds") if each.sound == "keyboard_typing")
    typing = loop(soundfile.read(clip.file, dtype="float32")[0], 160_000)
    samples = (typing * [[1], [0.9], [1.1]]).astype("f4")
    heard, changed = (
        listener.read(Heard(each)).features.sound_classes for each in (samples, samples[::-1] / 30)
    )
    assert listener.analyser.sound_model.class_names[heard.argmax()] in (
        "Typing",
        "Computer keyboard",
    )
    assert np.abs(heard - changed).max() < 0.05
    listener.analyser.sound_model.frames = None  # a call would now fail
    assert listener.read(Heard(demo_sound("absence").T)).activity == "absence"


def test_a_home_goes_on_when_it_is_added_or_taken_away(yamnet, tmp_path, home):
    scenes = ["absence", "working", "cooking", "vacuum_cleaner"]
    lesson = write(tmp_path / "lessons/piano/a.wav", piano(4)).parents[1]
    day = write(tmp_path / "day.wav", np.vstack([demo_sound(*scenes * 4), piano(4)]))
    unheard = write(tmp_path / "a.wav", np.vstack([demo_sound(*scenes, seed=5), piano(1, seed=5)]))
    for taught_with in ("off", yamnet):
        shutil.rmtree(home, ignore_errors=True)
        json_lines("teach", lesson, "--sound-model", taught_with)
        json_lines("discover", day, "--clusters", 5, "--sound-model", taught_with)
        alone, both = (
            json_lines("classify", unheard, "--sound-model", each) for each in ("off", yamnet)
        )
        for windows in (alone, both):
            assert [each["activity"] for each in windows] == [*scenes, "piano"]
        assert [each["cluster"] for each in alone] == [each["cluster"] for each in both]
        assert [each["scores"] for each in alone] != [each["scores"] for each in both]
