"""Both runtimes, the shipped files, `bench` and `model`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from domact_edge.audio.demo import SCENES
from domact_edge.diagnostics import hardware
from domact_edge.models.analyser import Analyser
from domact_edge.models.bundle import STARTER, Bundle
from domact_edge.models.inputs import model_input
from domact_edge.models.runtimes import onnx as onnx_runtime
from rig import (
    assert_one_line_error,
    demo_sound,
    edge,
    json_lines,
    other_weights,
    payloads,
    piano,
    write,
)


@pytest.mark.parametrize("scene", SCENES)
def test_all_three_variants_answer_alike(scene):
    bundle = Bundle()
    by_onnx, by_tflite = (Analyser(bundle, name) for name in ("onnx", "tflite"))
    features = by_onnx.extract(demo_sound(scene).T)
    for entry in bundle.manifest.models:
        expected = by_onnx.run(entry.task, features)
        inputs = model_input(entry.input, bundle.manifest.features)(features)
        symmetric = onnx_runtime.OnnxModel(bundle.read(f"{entry.name}.tensorrt.onnx"))
        for scores, embedding, *_ in (by_tflite.run(entry.task, features), symmetric(inputs)):
            assert np.abs(scores - expected[0]).max() < 0.06
            assert np.corrcoef(embedding, expected[1])[0, 1] > 0.99


@pytest.mark.parametrize("name", ["classifier", "clusters"])
def test_the_tensorrt_variant_is_symmetric_int8(name):
    graph = onnx.load(STARTER / f"{name}.tensorrt.onnx").graph
    tensors = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    zero_points = [tensors[n.input[2]] for n in graph.node if n.op_type.endswith("uantizeLinear")]
    assert len(zero_points) > 10
    assert all(each.dtype == np.int8 and not each.any() for each in zero_points)


def test_a_gpu_build_gets_the_symmetric_variant_and_an_engine_cache(tmp_path, monkeypatch):
    """This build has no TensorRT, so it falls to the CPU, and must say so."""
    providers = [onnx_runtime.TENSORRT, onnx_runtime.CPU]
    monkeypatch.setattr(onnx_runtime.onnxruntime, "get_available_providers", lambda: providers)
    with pytest.warns(UserWarning, match="Tensorrt"):
        model = onnx_runtime.from_bundle(Bundle(), "clusters", tmp_path)
    assert model.ran_on == "onnxruntime, CPU"
    (cache,) = tmp_path.iterdir()
    assert Bundle().manifest.checksums["clusters.tensorrt.onnx"].startswith(cache.name)


@pytest.mark.parametrize("runtime", ["auto", "onnx", "tflite"])
def test_only_one_runtime_is_imported(runtime):
    script = f"""
import sys
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
analyser = Learner(Home(), None, {runtime!r}).analyser
print(analyser.runtime, *{{"onnxruntime", "ai_edge_litert"}} & set(sys.modules))"""
    used, package = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert used == runtime.replace("auto", "tflite")
    assert package == {"onnx": "onnxruntime", "tflite": "ai_edge_litert"}[used]


def test_an_id_follows_the_labels_and_the_features(tmp_path):
    def id_after(change):
        manifest = json.loads((STARTER / "manifest.json").read_text())
        change(manifest)
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        return Bundle(tmp_path).id

    assert id_after(lambda manifest: manifest.update(credits="")) == Bundle().id
    assert id_after(lambda manifest: manifest["labels"].reverse()) != Bundle().id
    assert (
        id_after(lambda manifest: manifest["features"]["mfcc"].update(mel_bands=41)) != Bundle().id
    )


def test_the_manifest_names_each_models_files(tmp_path):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    text = (
        Bundle()
        .manifest.text.replace('"classifier.', '"ears.')
        .replace('"name": "classifier"', '"name": "ears"')
    )
    (bundle / "manifest.json").write_text(text)
    for file in bundle.glob("classifier.*"):
        file.rename(file.with_name(file.name.replace("classifier", "ears")))
    typing = write(tmp_path / "a.wav", demo_sound("working"))
    assert json_lines("classify", typing, "--model", bundle)[0]["activity"] == "working"


def test_bench_reports_each_stage_and_runtime(optional_data):
    peer = ["--yamnet", optional_data / "yamnet/yamnet.tflite"] if optional_data else []
    (result,) = json_lines("bench", "--repeats", 2, "--hop", 600, *peer)
    assert set(result["runtimes"]) == {"onnx", "tflite"} and bool(result["yamnet"]) == bool(peer)
    for each in result["runtimes"].values():
        assert each["matches_reference"] and each["start_up_s"] > 0 and each["peak_memory_mb"] > 0
        assert {"scattering", "mfcc", "classifier", "clusters", "window"} <= set(each["stages"])
        assert all(stage["p99_ms"] >= stage["median_ms"] > 0 for stage in each["stages"].values())
    assert_one_line_error(edge("bench", "--yamnet", STARTER / "clusters.tflite"), "another model")


def test_bench_notices_wrong_outputs(tmp_path):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["reference"]["classifier.tflite"].reverse()
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    result = edge("bench", "--repeats", 1, "--model", bundle, "--runtime", "tflite")
    assert result.returncode == 1 and "OUTPUTS DIFFER" in result.stdout


def test_a_board_is_known_by_its_device_tree(tmp_path, monkeypatch):
    for name, text in {
        "proc/device-tree/model": "Raspberry Pi Zero 2 W Rev 1.0\0",
        "sys/class/thermal/thermal_zone0/temp": "61850\n",
        "vcgencmd": "#!/bin/sh\necho throttled=0x50001",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert hardware.find_board(None, hardware.board_name(tmp_path)).description.endswith("Zero 2 W")
    assert hardware.temperature_c(tmp_path) == 61.85
    assert hardware.throttling() == ["under-voltage", "throttled earlier"]


def test_a_chosen_bundle_lasts_carries_lessons_and_is_reverted(tmp_path, home):
    write(tmp_path / "lessons/Piano/a.wav", piano(4))
    unheard = write(tmp_path / "unheard.wav", piano(1, seed=3))
    json_lines("teach", tmp_path / "lessons")
    new = other_weights(tmp_path / "new")
    starter, offered = Bundle().id, Bundle(new).id

    def running():
        lines = json_lines("run", "--input", unheard, "--state-dir", home)
        return payloads(lines, "health")[-1]["model"], payloads(lines, "window")[0]["activity"]

    assert json_lines("model", "try", new)[0]["windows"] == 4
    assert running() == (starter, "Piano")
    json_lines("model", "use", new)
    (new / "classifier.onnx").write_bytes(b"cut short")
    assert_one_line_error(edge("model", "use", new), "classifier.onnx", "damaged")
    assert running() == (offered, "Piano")
    json_lines("model", "revert")
    assert running() == (starter, "Piano")
    assert len([*home.glob("bundle*")]) == 2
    assert json_lines("model", "revert")[0]["bundle"] == offered
