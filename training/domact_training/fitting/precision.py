"""Says whether this processor computes in bfloat16, which nearly halves the time of training."""

import torch


def cpu_has_bfloat16() -> bool:
    """Return whether the instructions are there. Without them bfloat16 is slower than float."""
    return bool(torch.cpu._is_avx512_bf16_supported())
