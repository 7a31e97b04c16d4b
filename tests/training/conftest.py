import pytest

from rig import demo_sound, succeed, write


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """96 simulated scenes of two labels, in two folds, laid out as DCASE's."""
    folder, rows = tmp_path_factory.mktemp("training"), ["file,label,fold"]
    for label, scene in {"Desk Work": "working", "hoover": "vacuum_cleaner"}.items():
        for fold in (1, 2):
            write(folder / f"{scene}{fold}.wav", demo_sound(scene, microphones=1, seed=fold))
            rows.append(f"{scene}{fold}.wav,{label},{fold}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    options = "--scenes", 96, "--microphones", 2, "--plain", "--dcase", "--workers", 1
    succeed("domact-train", "simulate", folder, "--out", folder / "scenes", *options)
    return folder / "scenes"
