"""The benchmarks measure through the commands that users run."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EDGE = Path(sys.executable).parent / "domact-edge"


def edge(*arguments):
    """The JSON lines that one `domact-edge` command prints."""
    command = [EDGE, *map(str, arguments), "--json"]
    with TemporaryDirectory() as blank:  # never the home of whoever runs the benchmark
        environment = {**os.environ, "DOMACT_STATE_DIR": blank, "DOMACT_CONFIG": os.devnull}
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment)
    if result.returncode:
        sys.exit(result.returncode)
    return [json.loads(line) for line in result.stdout.splitlines()]


def truth(windows):
    return [Path(window["file"]).parent.name for window in windows]


def column(windows, key):
    return [window[key] for window in windows]
