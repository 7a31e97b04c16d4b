"""Measures how long a window takes on this board, under each runtime."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import hardware, timing
from domact_edge.models.bundle import Bundle
from domact_edge.models.runtimes.interface import usable_runtimes

Result = dict[str, Any]


def bench(
    bundle: Bundle,
    runtime: str,
    sound_model: Path | None,
    microphones: int,
    repeats: int,
    hop_s: float,
    yamnet: Path | None,
) -> Result:
    """Time each runtime. The figures of the one that `auto` takes are also at the top."""
    peer = yamnet and _timed(WINDOW_S, file=str(yamnet.absolute()), repeats=repeats)
    job = {"model": str(bundle.folder.absolute()), "microphones": microphones, "repeats": repeats}
    job["sound_model"] = str(sound_model.absolute()) if sound_model else "off"
    results = {
        name: _timed(hop_s, runtime=name, **job) for name in usable_runtimes(bundle, runtime)
    }
    default = next(iter(results))
    return {
        "board": hardware.board_name(),
        "model": bundle.id,
        "microphones": microphones,
        "hop_s": hop_s,
        "runtime": default,
        **results[default],
        "runtimes": results,
        "yamnet": peer,
        "temperature_c": hardware.temperature_c(),
        "throttling": hardware.throttling(),
    }


def _timed(hop_s: float, **job: object) -> Result:
    arguments = json.dumps({**job, "asked_s": time.monotonic()})
    command = [sys.executable, "-m", timing.__name__, arguments]
    child = subprocess.run(command, cwd="/", capture_output=True, text=True)
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise DomactError(cause or "a runtime crashed; choose the other with --runtime")
    result: Result = json.loads(child.stdout)
    for stage in result["stages"].values():
        stage["core_share"] = round(stage["cpu_ms"] / 1000 / hop_s, 6)
    window = result["stages"]["window"]
    keeps_up = window["p99_ms"] / 1000 < hop_s / 2
    return {**result, "core_share": window["core_share"], "keeps_up": keeps_up}
