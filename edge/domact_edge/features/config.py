"""Every parameter of the features. A bundle stores them, since its models depend on them."""

from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class ScatteringConfig:
    wavelets_per_octave: int = 8
    lowest_band_hz: float = 60.0
    lowest_modulation_hz: float = 4.0
    highest_modulation_hz: float = 64.0
    averaging_samples: int = 1024
    """T: the low-pass has a width of 0.1 / T cycles a sample."""
    hop_samples: int = 2048
    svd_energy: float | None = None
    """Share of the energy that SVD denoising keeps; None leaves it off."""
    microphones: Literal["all", "one"] = "all"
    """Whether to average the scattering of all working microphones, or to take that of one."""


@dataclass(frozen=True)
class MfccConfig:
    coefficients: int = 28
    mel_bands: int = 40
    frame_samples: int = 640
    hop_samples: int = 320
    steps: int = 28
    """The frames are pooled into this many steps, too coarse to hold words."""


@dataclass(frozen=True)
class FeatureConfig:
    scattering: ScatteringConfig = ScatteringConfig()
    mfcc: MfccConfig = MfccConfig()

    @classmethod
    def from_dict(cls, fields: dict[str, dict[str, Any]]) -> "FeatureConfig":
        return cls(ScatteringConfig(**fields["scattering"]), MfccConfig(**fields["mfcc"]))

    def reads_features_of(self, other: "FeatureConfig") -> bool:
        """Return whether a model for these features can read those that `other` stored.

        The scattering of one microphone has the shape and nearly the values of the average.
        """
        scattering = replace(other.scattering, microphones=self.scattering.microphones)
        return self == replace(other, scattering=scattering)
