import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile

from domact_edge.core.errors import DomactError
from domact_edge.features.config import MfccConfig
from domact_training.data import feature_set
from domact_training.data.clips import Clip
from domact_training.data.datasets import hold_out, read_clips, with_folds
from domact_training.data.feature_kinds import MfccKind
from domact_training.data.feature_set import FeatureSet
from domact_training.recipes import read_recipe
from rig import demo_sound, write


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_simulated_scenes_read_back_in_dcases_layout(scenes):
    clips = read_clips(scenes)
    assert [clip.activity for clip in clips] == ["desk_work", "hoover"] * 48
    assert (scenes / "meta.txt").read_text().startswith("audio/DevNode1_ex0_1.wav\tdesk_work\ts0\n")
    assert soundfile.read(clips[0].file)[0].shape == (160_000, 2)
    assert hold_out(scenes, clips, "2") == (clips[:48], clips[48:])


def test_official_lists_are_obeyed(tmp_path):
    root = tmp_path / "DCASE2018-task5-dev"
    (setup := root / "evaluation_setup").mkdir(parents=True)
    rows = [f"audio/{number}.wav\tcooking\ts{number // 2}\r\n" for number in range(6)]
    (root / "meta.txt").write_text("".join(rows) + "\r\n")
    (setup / "fold1_test.txt").write_text("audio/0.wav\naudio/1.wav\n")
    (setup / "fold1_train.txt").write_text("".join(rows[4:]))
    clips = read_clips(tmp_path)
    assert hold_out(tmp_path, clips, "1") == (clips[4:], clips[:2])
    (setup / "fold1_test.txt").write_text("audio/0.wav\n")
    with pytest.raises(DomactError, match="s0 is on both sides"):
        read_clips(tmp_path, ["1"])


@pytest.mark.parametrize(
    "text",
    [
        "file,activity,fold\na.wav,watching_tv,1\n",
        "\ufeffMy sounds\r\n\r\nFile;Label;Fold\r\n;;\r\na.wav; Watching TV ;1\r\n",
        'fold\tfile\tactivity\n1.0\t"a.wav"\twatching_tv',
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text):
    touch(tmp_path, "a.wav")
    (tmp_path / "manifest.csv").write_bytes(text.encode())
    (clip,) = read_clips(tmp_path, ["1"])
    assert (clip.file, clip.activity) == (str(tmp_path / "a.wav"), "watching_tv")


def test_a_manifest_names_the_line_that_is_wrong(tmp_path):
    (tmp_path / "manifest.csv").write_text("file,activity\n\ngone.wav,cooking\n")
    with pytest.raises(DomactError, match="line 3: no file"):
        read_clips(tmp_path)


def test_a_homes_recordings_come_in_sessions(tmp_path):
    times = "20260501-235950", "20260502-000000", "20260502-090000"
    touch(tmp_path, "home.sqlite", *(f"recordings/a%2Fb/{time}.wav" for time in times))
    first, second, later = read_clips(tmp_path)
    assert first.activity == "a/b"
    assert "" != first.group == second.group != later.group


def test_loose_files_have_no_label(tmp_path):
    touch(tmp_path, "a.wav", "Unlabelled/b.wav")
    assert [clip.activity for clip in read_clips(tmp_path)] == ["", ""]


@pytest.mark.parametrize("seed", range(10))
def test_dealt_folds_keep_groups_whole_and_spread_the_labels(seed):
    groups = np.random.default_rng(seed).integers(60, size=500)
    clips = with_folds([Clip(str(n), "abc"[g % 3], group=f"g{g}") for n, g in enumerate(groups)])
    assert len({(clip.group, clip.fold) for clip in clips}) == len(set(groups))
    sizes = Counter((clip.activity, clip.fold) for clip in clips)
    assert len(sizes) == 12 and max(sizes.values()) < 2 * min(sizes.values())


def test_the_cache_goes_on_skips_what_is_broken_and_is_keyed(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(feature_set, "CLIPS_PER_SHARD", 2)
    for number in (0, 1, 4, 5):
        write(tmp_path / f"{number}.wav", demo_sound("working", seed=number, microphones=1))
    shutil.copy(tmp_path / "0.wav", tmp_path / "5.wav")
    (tmp_path / "2.wav").write_text("not sound")
    clips = [Clip(str(tmp_path / f"{number}.wav"), "a") for number in range(6)]

    def written():
        return {file: file.stat().st_ino for file in feature_set.cache_folder().glob("*.json")}

    FeatureSet(clips, MfccKind(MfccConfig()), 1)
    *kept, lost = (before := written())
    lost.unlink()
    caplog.clear()
    data = FeatureSet(clips, MfccKind(MfccConfig()), 1)
    assert len(written()) == 3 and all(written()[file] == before[file] for file in kept)
    assert "2.wav" in caplog.text and "3.wav" in caplog.text
    assert data.clips == [clips[number] for number in (0, 1, 4, 5)]
    copy, other, original = data.take([3, 2, 0])[0]
    assert np.array_equal(copy, original) and not np.array_equal(other, original)
    assert FeatureSet(clips, MfccKind(MfccConfig(steps=14)), 1).take([0])[0].shape[-1] == 14


def test_mistakes_in_a_preset_are_named(tmp_path):
    (preset := tmp_path / "mine.toml").write_text(
        'like = "paper-2d"\n[scattering]\nsvd_energi = 0.9'
    )
    recipe = read_recipe("classifier", str(preset))
    assert recipe.network["two_dimensional"] and recipe.fit["balance"]
    with pytest.raises(DomactError, match="did you mean svd_energy"):
        _ = recipe.features
