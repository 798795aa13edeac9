"""An optimiser for convolutions that learns in far fewer steps than Adam.

It orthogonalises each kernel's momentum, as in Jordan and others, "Muon: An optimizer for hidden
layers in neural networks". torch's own takes only matrices, and always computes in bfloat16,
which is slow on a CPU that lacks it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

_MOMENTUM = 0.9
_POLYNOMIAL, _N_ITERATIONS = (3.4445, -4.775, 2.0315), 4  # of Newton and Schulz's iteration


class Kernel(NamedTuple):
    weights: Tensor  # (outputs, inputs, height, width), with the channels last in memory
    steps: Tensor  # (outputs, 1): the typical change of a weight, at a learning rate of 1


class Muon:
    def __init__(self, kernels: list[Kernel], weight_decay: float, *, in_bfloat16: bool) -> None:
        self._kernels, self._weight_decay = kernels, weight_decay
        self._momenta = [torch.zeros_like(_as_matrix(kernel.weights)) for kernel in kernels]
        self._precision = torch.bfloat16 if in_bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for (weights, steps), momentum in zip(self._kernels, self._momenta, strict=True):
            assert weights.grad is not None
            gradient = _as_matrix(weights.grad) * steps
            ahead = gradient.lerp_(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
            direction = _orthogonalise((ahead / (ahead.norm() + 1e-30)).to(self._precision))
            change = direction * (steps * -rate * max(ahead.shape) ** 0.5)
            weights.mul_(1 - rate * self._weight_decay)
            weights.permute(0, 2, 3, 1).add_(change.unflatten(1, (*weights.shape[2:], -1)))


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.detach().permute(0, 2, 3, 1).flatten(1)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values, of which none is over 1, close to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    for _ in range(_N_ITERATIONS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, factor, matrix, beta=linear)
    return matrix
