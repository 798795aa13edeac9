"""Optimise convolutions with Muon, which learns in far fewer steps than Adam.

It orthogonalises each kernel's momentum, as in Jordan and others, "Muon: An optimizer for hidden
layers in neural networks". torch's own takes only matrices, and always computes in bfloat16, which
is slow on a CPU that lacks it.
"""

from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor

_MOMENTUM = 0.9
_POLYNOMIAL, _N_ITERATIONS = (3.4445, -4.775, 2.0315), 4  # of Newton and Schulz's iteration


class Kernel(NamedTuple):
    """A convolution's weights, with the size of its update steps."""

    weights: Tensor  # (outputs, inputs, height, width), with the channels last in memory
    steps: Tensor  # (outputs, 1): the typical change of a weight, at a learning rate of 1


class Muon:
    def __init__(self, kernels: list[Kernel], weight_decay: float, *, in_bfloat16: bool) -> None:
        self._weight_decay, kernels_by_shape = weight_decay, defaultdict(list)
        for kernel in kernels:
            kernels_by_shape[kernel.weights.shape].append(kernel)
        # Kernels of one shape are stacked, since a single one cannot keep several cores busy.
        self._groups = [
            (
                [kernel.weights for kernel in group],
                torch.stack([kernel.steps for kernel in group]),
                torch.stack(
                    [torch.zeros_like(_flatten_kernel(kernel.weights)) for kernel in group]
                ),
            )
            for group in kernels_by_shape.values()
        ]
        self._precision = torch.bfloat16 if in_bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update every kernel by its orthogonalised Nesterov momentum, at this learning rate."""
        for kernels, steps, momenta in self._groups:
            gradients = torch.stack([_flatten_kernel(kernel.grad) for kernel in kernels])
            gradients.mul_(steps)
            lookahead = gradients.lerp_(momenta.lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
            lookahead /= torch.linalg.matrix_norm(lookahead, keepdim=True) + 1e-30
            directions = _orthogonalise(lookahead.to(self._precision))
            changes = directions * (steps * -rate * max(lookahead.shape[1:]) ** 0.5)
            for kernel, change in zip(kernels, changes, strict=True):
                weights = kernel.permute(0, 2, 3, 1)
                weights.mul_(1 - rate * self._weight_decay).add_(change.reshape(weights.shape))


def _flatten_kernel(kernel: Tensor | None) -> Tensor:
    """Return a convolution's weights or gradients as a matrix with a row for each output."""
    assert kernel is not None
    return kernel.detach().permute(0, 2, 3, 1).flatten(1)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Make matrices nearly orthogonal, by Newton-Schulz iteration.

    That brings their singular values close to 1. None of those may be over 1 at the start.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT.contiguous()).mT
    linear, cubic, quintic = _POLYNOMIAL
    for _ in range(_N_ITERATIONS):
        grams = matrices @ matrices.mT
        factors = torch.baddbmm(grams, grams, grams, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factors, matrices, beta=linear)
    return matrices
