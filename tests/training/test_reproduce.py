"""`domact-train reproduce`, from clips to the page of tables."""

import json

from rig import assert_one_line_error, command, succeed


def test_reproduce_writes_both_tables_and_goes_on_where_it_stopped(scenes, tmp_path):
    budget = "--folds", 2, "--epochs", 1, "--cluster-epochs", 1, "--width", 0.04, "--workers", 1
    reproduce = "domact-train", "reproduce", scenes, "--out", tmp_path, *budget
    succeed(*reproduce)
    page = (tmp_path / "tables.md").read_text()
    results = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("result.json")}
    assert len(results) == 11 and len([*tmp_path.glob("*.png")]) == 3
    ccan = json.loads((tmp_path / "clusters/paper/result.json").read_text())["scores"]
    row = next(line for line in page.splitlines() if line.startswith("| CCAN"))
    assert row.replace("|", " ").split()[1:5] == [
        f"{ccan['accuracy']:.1f}",
        f"{ccan['nmi']:.1f}",
        "61.91",
        "53.84",
    ]
    trained = json.loads((tmp_path / "classifier/paper-2d-svd/fold-2/config.json").read_text())
    assert trained["folds"] == ["1"] and trained["features"]["scattering"]["svd_energy"] == 0.9

    (lost := tmp_path / "classifier/paper-1d/fold-2/result.json").unlink()
    succeed(*reproduce)
    assert [file for file in results if file.stat().st_mtime_ns != results[file]] == [lost]
    assert (tmp_path / "tables.md").read_text() == page
    assert_one_line_error(command(*reproduce, "--seed", 1), "seed = 0")
