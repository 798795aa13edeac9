"""Ridge regression, with a kernel or without, that can leave out any fold at little cost."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cliquekit.vision.models.few_shot import head

# Leaving it out leaves out nothing. Its boxes were labelled by a fit to all folds, so a fit without
# any other fold goes without them too.
NO_FOLD = -1
_JITTER = 1e-3  # two centres may be the same box
_N_GRADIENT_STEPS = 20


def solve_duals(kernel: Tensor, targets: Tensor, is_used: Tensor, ridge: float) -> Tensor:
    """Solve kernel ridge regression exactly, on the rows that are used. Others get no weight."""
    rows, duals = is_used.nonzero()[:, 0], torch.zeros_like(targets)
    system = kernel.index_select(0, rows).index_select(1, rows)
    system.diagonal().add_(ridge)
    duals[rows] = torch.cholesky_solve(targets[rows], torch.linalg.cholesky(system))
    return duals


def solve_linear(
    rows: Tensor, targets: Tensor, is_used: Tensor, ridge: float
) -> tuple[Tensor, Tensor]:
    """Fit a line for each row of `is_used`, by conjugate gradients. Return slopes and intercepts.

    The ridge is in units of the rows' mean squared norm.
    """
    constant = float(rows.norm(dim=1).square().mean()) + 1e-6  # a feature, for the intercept
    duals = torch.zeros(is_used.shape)
    residuals = directions = targets * is_used
    for _ in range(_N_GRADIENT_STEPS):
        products = directions @ rows @ rows.T + constant * directions.sum(dim=1, keepdim=True)
        products = (products + ridge * constant * directions) * is_used
        squares = residuals.square().sum(dim=1, keepdim=True) + 1e-20
        steps = squares / ((directions * products).sum(dim=1, keepdim=True) + 1e-12)
        duals, residuals = duals + steps * directions, residuals - steps * products
        directions = residuals + residuals.square().sum(dim=1, keepdim=True) / squares * directions
    return duals @ rows, constant * duals.sum(dim=1)


class RbfSpace:
    """An RBF kernel on weighted features, with a width that suits their spread.

    The boxes that it is made of are its centres. `kernel` is the kernel among them.
    """

    def __init__(self, parts: Sequence[Tensor], scales: Sequence[float], gamma: float) -> None:
        rows = head.joined(parts, torch.tensor(scales))
        factor = (gamma / (2 * rows.var(0, correction=0).sum() + 1e-6)).sqrt()
        self._scales, self._centre = torch.tensor(scales) * factor, rows.mean(0) * factor
        # Rounded as they are stored, so that the duals fit the model's file.
        self._vectors = (rows * factor - self._centre).half().float()
        self._norms = self._vectors.square().sum(1)
        self.kernel = head.rbf(self._vectors @ self._vectors.T, self._norms, self._norms)

    def kernel_to(self, parts: Sequence[Tensor]) -> Tensor:
        """Return the kernel of other boxes' features with the centres."""
        rows = head.joined(parts, self._scales).sub_(self._centre)
        return head.rbf(rows @ self._vectors.T, rows.norm(dim=1).square(), self._norms)

    def weights(self, name: str, duals: Tensor) -> dict[str, Tensor]:
        return {
            f"{name}_scales": self._scales,
            f"{name}_centre": self._centre,
            f"{name}_vectors": self._vectors.half(),
            f"{name}_duals": duals,
        }


class KernelRidge:
    """Kernel ridge regression on a fixed set of centres, for any number of boxes.

    It keeps only sums for each fold, so its memory does not grow with the boxes. This is Nyström's
    method, as in Rudi, Carratino and Rosasco, "FALKON: An Optimal Large Scale Kernel Method".
    """

    def __init__(self, among_centres: Tensor, n_targets: int, ridge: float) -> None:
        self._penalty = ridge * among_centres.double()
        self._penalty.diagonal().add_(_JITTER)
        self._n_targets = n_targets
        self._sums: dict[int, tuple[Tensor, Tensor]] = {}

    def add(self, kernel: Tensor, targets: Tensor, folds: Tensor) -> None:
        """Take in boxes, given their kernel with the centres."""
        for fold in {*folds.tolist()}:
            rows, own = kernel[folds == fold].double(), targets[folds == fold].double()
            squares, products = self._sums.get(fold, (0, 0))
            self._sums[fold] = squares + rows.T @ rows, products + rows.T @ own

    def solve(self, left_out: int = NO_FOLD) -> Tensor:
        """Return the centres' duals, from all folds but one."""
        system = self._penalty.clone()
        goals = system.new_zeros(len(system), self._n_targets)
        for fold, (squares, products) in self._sums.items():
            if left_out == NO_FOLD or fold not in (left_out, NO_FOLD):
                system += squares
                goals += products
        return torch.cholesky_solve(goals, torch.linalg.cholesky(system)).float()
