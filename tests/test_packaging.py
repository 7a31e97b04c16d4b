import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from domact_edge.models.bundle import STARTER

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        names = wheel.namelist()
    assert "domact_edge/systemd/domact.service" in names
    assert "domact_training/starter/classifier/weights.safetensors" in names
    script = "from domact_edge.cli import main; print(main.__file__); main.main()"
    run = [sys.executable, "-c", script, "run", "--demo", "--array", "ps3-eye"]
    output = subprocess.check_output(run, cwd=tmp_path, text=True)
    assert output.startswith(str(tmp_path)) and "vacuum_cleaner started" in output


@pytest.mark.parametrize("python", os.environ.get("DOMACT_TEST_PYTHONS", "").split())
def test_it_installs_and_both_runtimes_work_on_another_python(python, tmp_path):
    """Opt in, since it downloads; see docs/architecture.md."""
    subprocess.run([python, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "-q", ROOT], check=True)
    bench = [tmp_path / "bin/domact-edge", "bench", "--repeats", "1", "--json"]
    runtimes = json.loads(subprocess.check_output(bench))["runtimes"]
    assert [each["matches_reference"] for each in runtimes.values()] == [True, True]


def test_the_starter_is_small():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 8e6
