"""Times one runtime, or the peer, in a process of its own, to measure its memory and start."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from domact_edge.audio.format import WINDOW_SAMPLES
from domact_edge.core.errors import DomactError
from domact_edge.models.reference import matches, reference_sound

Work = dict[str, Callable[[], object]]


def time_domact(
    runtime: str, model: str, sound_model: str, microphones: int, repeats: int, asked_s: float
) -> dict[str, Any]:
    from domact_edge.audio.sources import Heard
    from domact_edge.features.signature import spatial_signature
    from domact_edge.pipeline.learner import Learner
    from domact_edge.storage.home import Home

    listener = Learner(Home(), Path(model), runtime, sound_model).listener()
    start_up_s, analyser = time.monotonic() - asked_s, listener.analyser
    samples = np.resize(reference_sound(), (microphones, WINDOW_SAMPLES))
    manifest = analyser.bundle.manifest
    features = analyser.extract(samples)
    stages: Work = {
        "scattering": lambda: analyser.extract.scatter(samples),
        "mfcc": lambda: analyser.extract.pooled_mfcc(samples),
        "signature": lambda: spatial_signature(samples, list(range(microphones))),
        **{each.name: partial(analyser.run, each.task, features) for each in manifest.models},
        "window": lambda: listener.read(Heard(samples)),
    }
    if analyser.sound_model:
        stages = {"sound model": partial(analyser.sound_model, samples[0]), **stages}
    result = _measure(stages, repeats, start_up_s)
    features = analyser.extract(reference_sound())
    suffix = "tensorrt.onnx" if "TensorRT" in analyser.ran_on else runtime
    agrees = [
        matches(analyser.run(each.task, features)[0], recorded)
        for each in manifest.models
        if (recorded := manifest.reference.get(f"{each.name}.{suffix}"))
    ]
    return {
        **result,
        "ran_on": analyser.ran_on,
        "matches_reference": all(agrees) if agrees else None,
    }


def time_yamnet(file: str, repeats: int, asked_s: float) -> dict[str, Any]:
    from domact_edge.models.sound_model import SoundModel

    yamnet = SoundModel.read(Path(file))
    start_up_s, samples = time.monotonic() - asked_s, reference_sound()[0]
    result = _measure({"window": lambda: yamnet.frames(samples)}, repeats, start_up_s)
    return {**result, "ran_on": yamnet.ran_on, "matches_reference": None}


def _measure(stages: Work, repeats: int, start_up_s: float) -> dict[str, Any]:
    timed = {name: _time(stage, repeats) for name, stage in stages.items()}
    # getrusage would count the parent's peak, which a child inherits.
    peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    peak_mb = round(int(peak_kb) / 1024)
    return {"stages": timed, "peak_memory_mb": peak_mb, "start_up_s": round(start_up_s, 2)}


def _time(stage: Callable[[], object], repeats: int) -> dict[str, float]:
    stage()  # the first call plans its transforms
    times_ms, started_cpu_s = [], time.process_time()
    for _ in range(repeats):
        started = time.perf_counter()
        stage()
        times_ms.append(1000 * (time.perf_counter() - started))
    cpu_ms = round(1000 * (time.process_time() - started_cpu_s) / repeats, 2)
    median, p99 = np.percentile(times_ms, [50, 99]).round(2).tolist()
    return {"median_ms": median, "p99_ms": p99, "cpu_ms": cpu_ms}


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    try:
        print(json.dumps(time_yamnet(**job) if "file" in job else time_domact(**job)))
    except (DomactError, OSError) as error:
        sys.exit(str(error))
