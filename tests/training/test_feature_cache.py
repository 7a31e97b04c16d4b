"""The feature cache tells apart what was computed by other code, or from other channels."""

import importlib
import sys

import numpy as np
import pytest

from domact_edge.audio.windows import Windower
from domact_edge.features import fft, filter_bank
from domact_edge.features.config import MfccConfig
from domact_edge.features.mfcc import Mfcc
from domact_edge.features.scattering import Scattering
from domact_training.data import feature_set
from domact_training.data.clips import Clip, FirstChannel
from domact_training.data.code_digest import code_digest, syntax_trees
from domact_training.data.feature_kinds import MfccKind
from domact_training.data.feature_set import FeatureSet
from rig import demo_sound, write

KIND = """
from dataclasses import dataclass
from domact_trial_transform import transform

@dataclass(frozen=True)
class Kind:
    def extractor(self):
        return lambda samples: (transform(samples),)
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_features_are_computed_again_after_their_code_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "domact_trial_kind.py").write_text(KIND)
    write(tmp_path / "a.wav", demo_sound("working", microphones=1))

    def feature_with(expression):
        """Change a module that the kind imports, and start afresh as a new process would."""
        code = f"def transform(samples):\n    return {expression}\n"
        (tmp_path / "domact_trial_transform.py").write_text(code)
        for name in ("domact_trial_kind", "domact_trial_transform"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        code_digest.cache_clear()
        kind = importlib.import_module("domact_trial_kind").Kind()
        feature = FeatureSet([Clip(str(tmp_path / "a.wav"), "")], kind, 1).take([0])[0].item()
        return feature, len([*feature_set.cache_folder().glob("*.rows")])

    assert feature_with("samples[0, :1] * 0 + 1") == (1, 1)
    assert feature_with("samples[0, :1]*0 + 1  # only a comment") == (1, 1)
    assert feature_with("samples[0, :1] * 0 + 2") == (2, 2)


def test_the_digest_reaches_the_real_feature_code():
    needed = {each.__module__ for each in (Scattering, Mfcc, Windower)}
    needed |= {fft.__name__, filter_bank.__name__}
    assert needed <= set(syntax_trees(feature_set.__name__, MfccKind.__module__))


def test_the_first_channel_has_the_features_of_a_mono_copy(tmp_path):
    sound = demo_sound("working")
    write(four := tmp_path / "four.wav", sound)
    write(mono := tmp_path / "mono.wav", sound[:, :1])
    whole, first, copy = (
        FeatureSet([clip], MfccKind(MfccConfig()), 1).take([0])[0]
        for clip in (Clip(str(four), ""), FirstChannel(str(four), ""), Clip(str(mono), ""))
    )
    assert np.allclose(first, copy, atol=1e-3) and not np.allclose(first, whole, atol=0.1)
