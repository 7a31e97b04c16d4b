"""The training commands, from a folder of sounds to a bundle that the edge runs."""

import json

import pytest
import soundfile

from domact_edge.errors import DomactError
from domact_training.data.clips import read_clips
from rig import assert_one_line_error, command, demo_sound, json_lines, write

LABELS = {"Desk Work": "working", "hoover": "vacuum_cleaner"}


def succeed(program, *arguments):
    result = command(program, *arguments, "--workers", 1)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for label, scene in LABELS.items():
        for seed in range(2):
            write(
                folder / "sounds" / label / f"{seed}.wav",
                demo_sound(scene, microphones=1, seed=seed),
            )
    out = folder / "scenes"
    succeed(
        "domact-train",
        "simulate",
        folder / "sounds",
        "--out",
        out,
        "--scenes",
        96,
        "--microphones",
        2,
    )
    return out


@pytest.fixture(scope="module")
def clusters(scenes):
    succeed("domact-train", "clusters", scenes, "--out", scenes.parent / "clusters", "--epochs", 3)
    return scenes.parent / "clusters"


def test_scenes_are_windows_with_labels(scenes):
    clips = read_clips(scenes)
    assert [clip.activity for clip in clips] == ["desk_work", "hoover"] * 48
    assert soundfile.read(clips[0].file)[0].shape == (160_000, 2)


@pytest.mark.parametrize("preset", ["starter", "compact-1d"])
def test_a_trained_bundle_knows_the_users_own_labels(scenes, clusters, tmp_path, preset):
    classifier, bundle = tmp_path / "classifier", tmp_path / "bundle"
    succeed(
        "domact-train",
        "classifier",
        scenes,
        "--out",
        classifier,
        "--preset",
        preset,
        "--epochs",
        30,
    )
    checkpoints = "--classifier", classifier, "--clusters", clusters
    succeed(
        "domact-quantize", *checkpoints, "--data", scenes, "--out", bundle, "--least-agreement", 70
    )
    unheard = write(tmp_path / "unheard.wav", demo_sound(*LABELS.values(), seed=9))
    windows = json_lines("classify", unheard, "--model", bundle)
    assert [window["activity"] for window in windows] == ["desk_work", "hoover"]
    assert (
        json.loads((bundle / "manifest.json").read_text())["scores"]["classifier_int8_agreement"]
        > 95
    )
    assert b".py" not in (bundle / "classifier.onnx").read_bytes()


def test_mistakes_get_one_line(scenes, clusters, tmp_path):
    again = command("domact-train", "simulate", scenes, "--out", scenes)
    assert_one_line_error(again, "not empty")
    swapped = "--classifier", clusters, "--clusters", clusters, "--data", scenes, "--out", tmp_path
    assert_one_line_error(command("domact-quantize", *swapped), "holds a clusters model")


@pytest.mark.parametrize(
    "text",
    [
        "file,activity,fold\na.wav,watching_tv,1\n",
        "\ufeffMy sounds\r\n\r\nFile;Label;Fold\r\n;;\r\na.wav; Watching TV ;1\r\n",
        'fold\tfile\tactivity\n1.0\t"a.wav"\twatching_tv',
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "a.wav").touch()
    (tmp_path / "manifest.csv").write_bytes(text.encode())
    (clip,) = read_clips(tmp_path, ["1"])
    assert (clip.file, clip.activity) == (tmp_path / "a.wav", "watching_tv")


def test_a_manifest_names_the_line_that_is_wrong(tmp_path):
    (tmp_path / "manifest.csv").write_text("file,activity\n\ngone.wav,cooking\n")
    with pytest.raises(DomactError, match="line 3: no file"):
        read_clips(tmp_path)
