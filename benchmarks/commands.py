"""The benchmarks measure through the commands that users run."""

import json
import subprocess
import sys
from pathlib import Path

EDGE = Path(sys.executable).parent / "domact-edge"


def edge(*arguments):
    """The JSON lines that one `domact-edge` command prints."""
    command = [EDGE, *map(str, arguments), "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def truth(windows):
    return [Path(window["file"]).parent.name for window in windows]


def column(windows, key):
    return [window[key] for window in windows]
