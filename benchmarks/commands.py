"""The benchmarks measure through the commands that users run."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

BIN = Path(sys.executable).parent
EDGE = BIN / "domact-edge"
# The starter's recipe on folds 1-3. The starter itself has trained on the benchmarks' fold 4.
HELD_OUT = Path(__file__).parent / "folds-1-3/held-out"
HELD_OUT_WEIGHTS = HELD_OUT.with_name("weights")


@contextmanager
def apart_from_the_users_own():
    """An environment without the home and settings of whoever runs the benchmark.

    Only `DOMACT_SOUND_MODEL` in their environment turns the sound model on.
    """
    with TemporaryDirectory() as blank:
        yield {
            "DOMACT_SOUND_MODEL": "off",
            **os.environ,
            "DOMACT_STATE_DIR": blank,
            "DOMACT_CONFIG": os.devnull,
        }


def output_of(*command):
    with apart_from_the_users_own() as environment:
        result = subprocess.run(
            list(map(str, command)), stdout=subprocess.PIPE, text=True, env=environment
        )
    if result.returncode:
        sys.exit(result.returncode)
    return result.stdout


def edge(*arguments):
    """The JSON lines that one `domact-edge` command prints."""
    return [json.loads(line) for line in output_of(EDGE, *arguments, "--json").splitlines()]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Of its largest process."""

    def __str__(self):
        return f"{self.wall_s:7.1f} s {self.cpu_s:7.1f} s of CPU {self.peak_mb:6.0f} MB"


def cost(program, *arguments):
    """GNU time starts the command, since a child of ours would begin with our own peak memory."""
    with NamedTemporaryFile("r") as file:
        output_of("/usr/bin/time", "-o", file.name, "-f", "%e %U %S %M", BIN / program, *arguments)
        wall_s, user_s, system_s, peak_kb = map(float, file.read().split())
    return Cost(wall_s, user_s + system_s, peak_kb / 1024)


def linked(target, pairs):
    """A folder for each activity, of links made from (file, activity) pairs."""
    for number, (file, activity) in enumerate(pairs):
        (target / activity).mkdir(parents=True, exist_ok=True)
        (target / activity / f"{number}{file.suffix}").symlink_to(file.resolve())
    return target


def truth(windows):
    return [Path(window["file"]).parent.name for window in windows]


def column(windows, key):
    return [window[key] for window in windows]
