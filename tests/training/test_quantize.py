"""From recordings to a bundle that the edge runs."""

import json
from pathlib import Path

import numpy as np
import pytest

from domact_edge.audio.demo import SCENES
from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.errors import DomactError
from domact_quantize.checking import Check, Limits
from domact_training.checkpoints import STARTER, load_checkpoint
from rig import House, demo_sound, edge, json_lines, piano, succeed, wait_until, write


def test_record_fine_tune_quantize_and_run(microphone, mosquitto, daemon, home, tmp_path):
    house = House(microphone(piano(3), speed=1), mosquitto, daemon)
    json_lines("record", "--activity", "Piano", "--minutes", 0.7)
    wait_until(lambda: len([*home.glob("recordings/Piano/*")]) >= 2, 90)
    json_lines("record", "--stop")
    tuned, bundle = tmp_path / "tuned", tmp_path / "mine"
    succeed("domact-train", "classifier", home, "--from", "starter", "--out", tuned, "--epochs", 3)
    report = succeed(
        "domact-quantize", "--classifier", tuned, "--data", home, "--out", bundle
    ).stdout
    assert "clusters.tflite" in report and "MatMul" in report
    manifest = json.loads((bundle / "manifest.json").read_text())
    assert manifest["labels"] == [*ACTIVITIES, "piano"] and "Non-commercial" in manifest["credits"]

    unheard = write(tmp_path / "unheard.wav", np.concatenate([demo_sound(*SCENES), piano(1, 9)]))
    for runtime in ("onnx", "tflite"):
        windows = json_lines("classify", unheard, "--model", bundle, "--runtime", runtime)
        assert [window["activity"] for window in windows] == [*SCENES, "piano"]

    compared, switched = json_lines("model", "use", bundle)
    assert (compared["activity"], compared["current"], compared["offered"]) == ("Piano", 0, 1)
    house.wait_for("health", "model", switched["bundle"])
    house.wait_for("state", "activity", "piano")
    assert "does worse" in edge("model", "use", "starter").stderr
    assert json_lines("model", "revert")[0]["bundle"].startswith("starter")
    assert wait_until(lambda: house.heard.events("activity_ended")[-1]["activity"] == "piano")


def test_a_four_branch_network_is_trained_quantized_and_scored(scenes, tmp_path):
    trained, bundle = tmp_path / "classifier", tmp_path / "bundle"
    options = "--preset", "compact-1d", "--epochs", 30, "--folds", 1, "--workers", 1
    succeed("domact-train", "classifier", scenes, "--out", trained, *options)
    options = "--data", scenes, "--no-tflite", "--workers", 1
    assert (
        "LSTM"
        in succeed("domact-quantize", "--classifier", trained, "--out", bundle, *options).stdout
    )
    assert b".py" not in (bundle / "classifier.onnx").read_bytes()

    lines = succeed("domact-train", "evaluate", bundle, scenes, "--folds", 2, "--json").stdout
    classifier, clusters = map(json.loads, lines.splitlines())
    assert classifier["macro_f1"] > 85 and np.sum(classifier["confusion"]) == 48
    assert set(clusters["recall"]) == {"desk_work", "hoover"}
    unheard = write(tmp_path / "unheard.wav", demo_sound("working", "vacuum_cleaner", seed=9))
    windows = json_lines("classify", unheard, "--model", bundle)
    assert [window["activity"] for window in windows] == ["desk_work", "hoover"]
    assert "no tflite models" in edge("bench", "--model", bundle, "--runtime", "tflite").stderr


def test_a_model_that_loses_too_much_is_refused():
    truth, expected = ["a", "b"] * 50, np.array([0, 1] * 50)

    def check(wrong):
        answers = np.where(np.arange(100) < wrong, 1 - expected, expected)
        return Check.of(expected, answers, ["a", "b"], truth)

    check(2).enforce("file", Limits(90, 2))
    with pytest.raises(DomactError, match=r"96\.0, against 100\.0"):
        check(4).enforce("file", Limits(90, 2))
    with pytest.raises(DomactError, match=r"only 88\.0%"):
        check(12).enforce("file", Limits(90, 50))


def test_the_wrong_kind_of_checkpoint_is_named():
    with pytest.raises(DomactError, match="holds a clusters model"):
        load_checkpoint(STARTER / "clusters", "classifier")
    with pytest.raises(DomactError, match="not a whole checkpoint"):
        load_checkpoint(Path("nowhere"), "classifier")
