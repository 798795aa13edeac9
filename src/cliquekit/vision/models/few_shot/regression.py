"""Solve ridge regression, with a kernel or without, so that any fold can be left out cheaply."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cliquekit.vision.models.few_shot import head

# As the fold to leave out, this means none. It is also the fold of the boxes that a fit to all
# folds has labelled. Those would leak any held-out fold, so a fit without a fold omits them too.
NO_FOLD = -1
_JITTER = 1e-3  # keeps the system solvable when two centres are the same box
_N_GRADIENT_STEPS = 20


def solve_duals(kernel: Tensor, targets: Tensor, is_used: Tensor, ridge: float) -> Tensor:
    """Solve kernel ridge regression exactly on the used rows, and return each row's dual weight.

    The other rows get 0.
    """
    rows, duals = is_used.nonzero()[:, 0], torch.zeros_like(targets)
    system = kernel.index_select(0, rows).index_select(1, rows)
    system.diagonal().add_(ridge)
    duals[rows] = torch.cholesky_solve(targets[rows], torch.linalg.cholesky(system))
    return duals


def solve_linear(
    rows: Tensor, targets: Tensor, is_used: Tensor, ridge: float
) -> tuple[Tensor, Tensor]:
    """Fit a linear ridge regression for each mask in `is_used`, and return slopes and intercepts.

    It runs conjugate gradients. The ridge is in units of the rows' mean squared norm.
    """
    # A constant feature for the intercept.
    constant = float(rows.norm(dim=1).square().mean()) + 1e-6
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

    The boxes whose features it is built from are its centres. `kernel` is the kernel matrix among
    them.
    """

    def __init__(self, parts: Sequence[Tensor], scales: Sequence[float], gamma: float) -> None:
        rows = head.join_features(parts, torch.tensor(scales))
        factor = (gamma / (2 * rows.var(0, correction=0).sum() + 1e-6)).sqrt()
        self._scales, self._centre = torch.tensor(scales) * factor, rows.mean(0) * factor
        # Rounded as they are stored, so that the duals fit the model's file.
        self._vectors = (rows * factor - self._centre).half().float()
        self._norms = self._vectors.square().sum(1)
        self.kernel = head.compute_rbf_kernel(
            self._vectors @ self._vectors.T, self._norms, self._norms
        )

    def compute_kernel(self, parts: Sequence[Tensor]) -> Tensor:
        """Return the (boxes, centres) kernel matrix for boxes with these groups of features."""
        rows = head.join_features(parts, self._scales).sub_(self._centre)
        return head.compute_rbf_kernel(
            rows @ self._vectors.T, rows.norm(dim=1).square(), self._norms
        )

    def export_weights(self, name: str, duals: Tensor) -> dict[str, Tensor]:
        """Return the kernel's arrays and these duals, under keys that start with `name`."""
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
        """Add training boxes to their folds' sums, given their kernel with the centres."""
        for fold in {*folds.tolist()}:
            rows, fold_targets = kernel[folds == fold].double(), targets[folds == fold].double()
            squares, products = self._sums.get(fold, (0, 0))
            self._sums[fold] = squares + rows.T @ rows, products + rows.T @ fold_targets

    def solve(self, left_out: int = NO_FOLD) -> Tensor:
        """Return the centres' dual weights, fitted without one fold. `NO_FOLD` uses every fold."""
        system = self._penalty.clone()
        right_side = system.new_zeros(len(system), self._n_targets)
        for fold, (squares, products) in self._sums.items():
            if left_out == NO_FOLD or fold not in (left_out, NO_FOLD):
                system += squares
                right_side += products
        return torch.cholesky_solve(right_side, torch.linalg.cholesky(system)).float()
