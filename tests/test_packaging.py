import subprocess
import sys
import zipfile
from pathlib import Path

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


def test_the_starter_is_small():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 5e6
