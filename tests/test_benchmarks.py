"""The benchmarks' entry point. They are too slow to run here, but none may fail to load."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "benchmarks"


def benchmark(*arguments):
    return subprocess.run([sys.executable, FOLDER, *arguments], capture_output=True, text=True)


def test_every_listed_benchmark_has_a_summary_and_loads():
    rows = dict(re.findall(r"(?m)^(\w+) {2,}(.*)", benchmark().stdout))
    assert {"sites", "long_history"} <= set(rows) and "commands" not in rows
    for name, summary in rows.items():
        assert summary and importlib.import_module(name).__doc__


def test_one_runs_by_its_name_and_a_misspelt_one_is_refused():
    assert "usage: empty_rooms.py" in benchmark("Empty-rooms", "--help").stdout
    refused = benchmark("sights")
    assert refused.returncode == 1 and "did you mean sites?" in refused.stderr
