"""What a speech model's encoder makes of a window. A classifier is distilled from it.

The first layers of Whisper's encoder have heard far more rooms and microphones than our sounds
hold, and have not yet narrowed to words.
"""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.features.levels import Levelled
from domact_training.data.feature_kinds import Extract
from domact_training.fitting.precision import cpu_has_bfloat16

STEPS = 10  # about a second each
POSITIONS = WINDOW_SAMPLES // 320  # Whisper has one for every 20 ms
PEAK = 0.5


@dataclass(frozen=True)
class TeacherKind:
    """Gives each step's mean over time, and the window's deviation, of some encoder layers."""

    model: str
    """A Whisper model's name on the Hugging Face hub, or its folder."""
    layers: tuple[int, ...]
    """Counted from 1."""

    def extractor(self) -> Extract:
        encoder, log_mel = load_teacher(self)

        @torch.no_grad()
        def extract(samples: Floats) -> tuple[NDArray[Any], ...]:
            channel = Levelled(samples).one()
            mels = log_mel(
                channel * (PEAK / np.abs(channel).max()),
                sampling_rate=SAMPLE_RATE_HZ,
                max_length=WINDOW_SAMPLES,
                return_tensors="pt",
            ).input_features
            states = _hidden_states(encoder, mels.to(encoder.device, encoder.dtype), self.layers)
            steps = states.reshape(STEPS, -1, states.shape[1]).mean(dim=1)
            deviation = (states - steps.mean(dim=0)).square().mean(dim=0).sqrt()
            return steps.half().cpu().numpy(), deviation.half().cpu().numpy()

        return extract


@cache
def load_teacher(kind: TeacherKind) -> tuple[Any, Any]:
    """Return the encoder, and the function that computes its input."""
    if not find_spec("transformers"):
        raise DomactError("a teacher needs transformers; run: pip install transformers")
    import transformers

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        if transformers.AutoConfig.from_pretrained(kind.model).model_type != "whisper":
            raise ValueError
        encoder: Any = transformers.WhisperModel.from_pretrained(
            kind.model, use_safetensors=True
        ).encoder
        log_mel = transformers.WhisperFeatureExtractor.from_pretrained(kind.model)
    except (OSError, ValueError) as error:
        raise DomactError(
            f"cannot load the teacher {kind.model}; give a Whisper model's folder, or its name on "
            "the hub, such as openai/whisper-base"
        ) from error
    if not kind.layers or not all(1 <= layer <= len(encoder.layers) for layer in kind.layers):
        raise DomactError(
            f"{kind.model} has the layers 1 to {len(encoder.layers)}; list some in the preset"
        )
    if torch.cuda.is_available():
        return encoder.eval().cuda(), log_mel
    return encoder.eval().to(torch.bfloat16 if cpu_has_bfloat16() else torch.float32), log_mel


def _hidden_states(encoder: Any, mels: Tensor, layers: tuple[int, ...]) -> Tensor:
    """Return (positions, layers * width). The encoder's own forward insists on 30 s of sound."""
    gelu = nn.functional.gelu
    states = gelu(encoder.conv2(gelu(encoder.conv1(mels)))).transpose(1, 2)
    states = states + encoder.embed_positions.weight[:POSITIONS]
    kept = []
    for number, layer in enumerate(encoder.layers[: max(layers)], 1):
        states = layer(states, None)
        if number in layers:
            kept.append(states[0].float())
    return torch.cat(kept, dim=1)
