import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from domact_edge.models.bundle import STARTER
from rig import BIN

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        names = wheel.namelist()
    assert "domact_edge/systemd/domact.service" in names
    assert not [name for name in names if name.endswith(".safetensors")]
    script = "from domact_edge.cli import main; print(main.__file__); main.main()"
    run = [sys.executable, "-c", script, "run", "--demo", "--array", "ps3-eye"]
    output = subprocess.check_output(run, cwd=tmp_path, text=True)
    assert output.startswith(str(tmp_path)) and "vacuum_cleaner started" in output


def test_the_starter_is_small():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 5e6


def test_the_unit_is_valid(tmp_path):
    if not Path("/usr/bin/systemd-analyze").exists():
        pytest.skip("systemd is not installed")
    text = (ROOT / "systemd" / "domact.service").read_text()
    (unit := tmp_path / "domact.service").write_text(text.replace("/opt/domact/bin", str(BIN)))
    verify = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
