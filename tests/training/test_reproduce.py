"""`domact-train reproduce`, from clips to the page of tables."""

import json

import pytest

from domact_training.papers.tables import late_fall, mean_and_spread
from rig import assert_one_line_error, command, succeed


def test_reproduce_writes_both_tables_and_goes_on_where_it_stopped(scenes, tmp_path):
    budget = "--folds", 2, "--epochs", 1, "--cluster-epochs", 1, "--width", 0.04, "--workers", 1
    reproduce = "domact-train", "reproduce", scenes, "--out", tmp_path, "--seeds", 2, *budget
    succeed(*reproduce)
    page = (tmp_path / "tables.md").read_text()
    results = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("result.json")}
    assert len(results) == 18 and len([*tmp_path.glob("*.png")]) == 3
    seeds = [tmp_path / f"clusters/paper/seed-{seed}" for seed in (0, 1)]
    assert len({(each / "weights.safetensors").read_bytes() for each in seeds}) == 2
    ccan = [json.loads((each / "result.json").read_text())["scores"] for each in seeds]
    row = next(line for line in page.splitlines() if line.startswith("| CCAN"))
    assert [cell.strip() for cell in row.split("|")[2:6]] == [
        mean_and_spread([each["accuracy"] for each in ccan]),
        mean_and_spread([each["nmi"] for each in ccan]),
        "61.91",
        "53.84",
    ]
    trained = json.loads((tmp_path / "classifier/paper-2d-svd/fold-2/config.json").read_text())
    assert trained["folds"] == ["1"] and trained["features"]["scattering"]["svd_energy"] == 0.9
    baseline = json.loads((tmp_path / "classifier/dcase-baseline/fold-2/config.json").read_text())
    assert "width" not in baseline["network"] and baseline["fit"]["epochs"] == 4
    assert len({f.read_bytes() for f in tmp_path.glob("classifier/paper-1d*/*/weights.*")}) == 3

    (lost := tmp_path / "classifier/paper-1d/fold-2/result.json").unlink()
    succeed(*reproduce)
    assert [file for file in results if file.stat().st_mtime_ns != results[file]] == [lost]
    assert (tmp_path / "tables.md").read_text() == page
    assert_one_line_error(command(*reproduce, "--seed", 1), "seed = 0")


def test_the_spread_is_the_sample_standard_deviation():
    assert mean_and_spread([50, 52, 57]) == "53.0 ± 3.6"
    assert mean_and_spread([50]) == "50.0"


def test_the_late_fall_is_that_of_the_pretraining():
    curves = [{"loss": loss} for loss in [9] * 16 + [6, 4, 5, 3]]
    assert late_fall(curves) == pytest.approx(20)
    curves[-1]["changed"] = 1
    assert late_fall([*curves, {"loss": 7, "changed": 0.01}]) == pytest.approx(20)
