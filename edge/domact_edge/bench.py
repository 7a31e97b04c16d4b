"""How long a window takes on this machine."""

import platform
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from domact_edge.audio.demo import demo_windows
from domact_edge.audio.format import WINDOW_S
from domact_edge.audio.sources import Heard
from domact_edge.features.signature import spatial_signature
from domact_edge.listener import Listener

BOARD_NAME = Path("/proc/device-tree/model")


def bench(listener: Listener, microphones: int, repeats: int, hop_s: float) -> dict[str, Any]:
    """It keeps up if 99% of windows take under half the hop."""
    analyser = listener.home.analyser
    samples = next(demo_windows(WINDOW_S, microphones)).samples
    features, mixed = analyser.extract(samples), samples.mean(axis=0)
    stages: dict[str, Callable[[], object]] = {
        "scattering": lambda: analyser.extract.scattering(samples),
        "mfcc": lambda: analyser.extract.mfcc(mixed),
        "signature": lambda: spatial_signature(samples, list(range(microphones))),
        "classifier": lambda: analyser.classify(features),
        "clusters": lambda: analyser.cluster(features),
        "window": lambda: listener.read(Heard(samples)),
    }
    timed = {name: _time(stage, repeats) for name, stage in stages.items()}
    return {
        "board": BOARD_NAME.read_text().strip("\0") if BOARD_NAME.exists() else platform.machine(),
        "model": analyser.bundle.id,
        "runtime": "onnx",
        "microphones": microphones,
        "stages": timed,
        "core_share": round(timed["window"]["median_ms"] / 1000 / hop_s, 5),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
        "keeps_up": timed["window"]["p99_ms"] / 1000 < hop_s / 2,
    }


def _time(stage: Callable[[], object], repeats: int) -> dict[str, float]:
    stage()  # the first call plans its transforms
    times_ms = []
    for _ in range(repeats):
        started = time.perf_counter()
        stage()
        times_ms.append(1000 * (time.perf_counter() - started))
    median, p99 = np.percentile(times_ms, [50, 99]).round(2).tolist()
    return {"median_ms": median, "p99_ms": p99}
