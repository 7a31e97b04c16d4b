"""Muon (Jordan et al., 2024) for convolutions, with AdamW for every other parameter.

`torch.optim.Muon` takes only matrices, and a convolution's weights have four axes.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAMW_RMS = 0.2  # an update is scaled to this, so that one learning rate suits both


class Muon(torch.optim.AdamW):
    """Replaces each convolution's momentum by the nearest orthogonal matrix before the step."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], weight_decay: float, bfloat16: bool
    ) -> None:
        learning = list(parameters)
        self._kernels = [each for each in learning if each.ndim > 2]
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        super().__init__(learning, weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        rate, decay = (self.param_groups[0][key] for key in ("lr", "weight_decay"))
        for kernel in self._kernels:
            if (gradient := kernel.grad) is None:
                continue
            state = self.state[kernel]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))
            ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            update = orthogonalised(ahead.flatten(1).to(self._dtype))
            size = rate * ADAMW_RMS * max(update.shape) ** 0.5
            kernel.mul_(1 - rate * decay).sub_(update.reshape(kernel.shape), alpha=size)
            kernel.grad = None  # so that AdamW passes over it
        return super().step(closure)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return the matrix with its singular values brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
