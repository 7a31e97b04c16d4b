"""Which runtime is quickest on this board. Each runs in a child, so this process imports none."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from domact_edge.features.cepstra import image_shape
from domact_edge.features.planes import Planes
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Bundle
from domact_edge.models.runtimes.interface import installed_package, load_model

LAPS = 15
LIMIT_S = 60
HANDICAP = {"onnx": 1.15}  # it takes more memory, and so must be clearly quicker


def entrants(bundle: Bundle, runtimes: list[str]) -> str:
    """Changes when the race could: with the bundle, or when a runtime is installed anew."""
    specs = [find_spec(installed_package(runtime) or "") for runtime in runtimes]
    installed = [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]
    return json.dumps([bundle.id, runtimes, installed])


def winner(times_ms: dict[str, float]) -> str:
    return min(times_ms, key=lambda name: times_ms[name] * HANDICAP.get(name, 1))


def race(bundle: Bundle, runtimes: list[str]) -> str:
    """One that fails or hangs loses."""
    children = {
        runtime: subprocess.Popen(
            [sys.executable, "-m", __name__, bundle.folder.absolute(), runtime],
            cwd="/",
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for runtime in runtimes
    }
    times_ms = dict.fromkeys(runtimes, float("inf"))
    for runtime, child in children.items():
        with child:
            with suppress(subprocess.TimeoutExpired, ValueError):
                times_ms[runtime] = float(child.communicate(timeout=LIMIT_S)[0])
            child.kill()
    return winner(times_ms)


def _best_lap_ms(bundle: Bundle, runtime: str) -> float:
    features = bundle.manifest.features
    shapes = {CLASSIFIER: Planes(features.scattering).shape, CLUSTERS: image_shape(features.mfcc)}
    work = [(load_model(bundle, name, runtime), np.ones(shapes[name], "f4")) for name in shapes]
    laps = []
    for _ in range(LAPS):
        started = time.perf_counter()
        for model, inputs in work:
            model(inputs)
        laps.append(time.perf_counter() - started)
    return 1000 * min(laps)


if __name__ == "__main__":
    print(_best_lap_ms(Bundle(Path(sys.argv[1])), sys.argv[2]))
