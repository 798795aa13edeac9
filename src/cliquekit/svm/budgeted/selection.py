"""Choose new centres among the rows, by a batched form of Keerthi, Chapelle and DeCoste's rule."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from cliquekit.svm.budgeted.newton import compute_gram_matrix, factorise
from cliquekit.svm.budgeted.objective import (
    Model,
    Problem,
    build_penalty_matrix,
    compute_mean_curvature,
)
from cliquekit.svm.budgeted.sampling import balance_strata
from cliquekit.svm.budgeted.spaces import GaussianSpace, Space
from cliquekit.svm.matrices import Array

_MIN_EXTRA_CANDIDATES = 64
_MAX_EXTRA_CANDIDATES = 512
_MIN_SUBSAMPLE = 2000  # active rows, on which the candidates' gains are estimated
# A curvature that has shrunk to this share of what it was, or to this size, is rounding error.
_RELATIVE_NOISE, _ABSOLUTE_NOISE = 1e-12, 1e-100
_MAX_GRADIENTS = 16
_MAX_SHIFT = 0.1  # in kernel widths. A centre also goes no more than a third of the way.
_CANDIDATES_PER_CENTRE = 2
_SAME_CENTRE = 1 - 1e-4  # two centres with a larger kernel value count as the same
_MIN_NEW_DIRECTION = 100  # in multiples of `Space.jitter`


def add_centres(
    space: Space,
    indices: Array,
    sample: Problem,
    model: Model,
    count: int,
    rng: np.random.Generator,
    *,
    shifts_off_rows: bool,
) -> Model:
    """Add up to `count` centres, chosen by the gain of a Newton step. Their coefficients are 0.

    `indices` are the sample's rows in `space`. With `shifts_off_rows`, no new centre is exactly a
    training row.
    """
    residuals = sample.compute_residuals(model.scores)
    active = np.flatnonzero(residuals.any(axis=0))
    if not len(active):
        return model
    # Rows are drawn by their dual weight, with an equal total in each stratum, as in the clique.
    mass = np.abs(residuals).sum(axis=0) * sample.costs
    share = balance_strata(mass[active], sample.strata[active])
    n_candidates = count + np.clip(2 * count, _MIN_EXTRA_CANDIDATES, _MAX_EXTRA_CANDIDATES)
    candidates = active[np.argsort(rng.exponential(size=len(active)) / share)[:n_candidates]]
    new_centres, origins = space.make_centres(indices[candidates]), indices[candidates]
    if shifts_off_rows:
        new_centres, origins = shift_off_rows(new_centres, new_centres), np.full_like(origins, -1)
    pool = np.concatenate([model.centres, new_centres])

    subsample = rng.permutation(active)[: max(_MIN_SUBSAMPLE, 2 * len(pool))]
    costs = sample.costs[subsample] * (len(active) / len(subsample))
    residuals = residuals[:, subsample]
    curvature, coef = compute_mean_curvature(residuals, costs), model.coef
    if len(coef) > _MAX_GRADIENTS:  # random sums of them rank the candidates about as well
        mixing = rng.normal(size=(_MAX_GRADIENTS, len(coef)))
        residuals, coef = mixing @ residuals, mixing @ coef
    features = space.bind_centres(pool)(sample.rows[subsample])
    penalty, n_old = build_penalty_matrix(space, pool), coef.shape[1]
    hessian = penalty + compute_gram_matrix(features, np.arange(len(features)), curvature)
    gradient = penalty[:, :n_old] @ coef.T - features.T @ (residuals * costs).T
    gradient[0] += sample.loss.intercept_cost

    # Reduce the candidates' Hessian and gradient to what is left once the old coefficients have
    # adapted to a new one (the Schur complement).
    adaptation = factorise(hessian[:n_old, :n_old])(hessian[:n_old, n_old:]).T
    chosen = n_old + _pick_greedily(
        hessian[n_old:, n_old:] - adaptation @ hessian[:n_old, n_old:],
        gradient[n_old:] - adaptation @ gradient[:n_old],
        _RELATIVE_NOISE * np.abs(hessian.diagonal()[n_old:]) + _ABSOLUTE_NOISE,
        count,
    )
    chosen = drop_dependent_centres(chosen, penalty, n_old, space.jitter)
    centres = np.concatenate([model.centres, pool[chosen - 1]])  # feature 0 is the intercept's
    origins = np.concatenate([model.origins, origins[chosen - n_old]])
    return Model(centres, np.pad(model.coef, ((0, 0), (0, len(chosen)))), model.scores, origins)


def add_centres_by_residual(
    space: GaussianSpace,
    indices: Array,
    sample: Problem,
    model: Model,
    count: int,
    rng: np.random.Generator,
    *,
    shifts_off_rows: bool,
) -> Model:
    """Add up to `count` centres at the rows with the largest residuals, by matching pursuit.

    Each choice takes away what its Gaussian would explain of the other residuals. Unlike
    `add_centres`, this does not let the old coefficients adapt, so it needs no Hessian.
    """
    residuals = sample.compute_residuals(model.scores) * sample.costs.astype(space.dtype)
    sizes = np.square(residuals).sum(axis=0)
    active = np.flatnonzero(sizes)
    if not len(active):
        return model
    keys = rng.exponential(size=len(active)) / balance_strata(sizes[active], sample.strata[active])
    candidates = active[np.argsort(keys)[: _CANDIDATES_PER_CENTRE * count]]
    rows = space.make_centres(indices[candidates])
    similarities = space.bind_centres(rows)(sample.rows[candidates])[:, 1:]
    residuals, sizes = residuals[:, candidates].T.copy(), sizes[candidates]
    chosen: list[int] = []
    # A row that nearly equals an old centre would add only rounding errors.
    nearest = space.bind_centres(model.centres)(sample.rows[candidates])[:, 1:].max(axis=1)
    is_free = nearest < _SAME_CENTRE
    # The strata take turns. Otherwise the intercept would drift towards one class, and all the
    # centres would go to the others.
    strata = sample.strata[candidates]
    while len(chosen) < count and is_free.any():
        has_turn = is_free & (strata == len(chosen) % (strata.max() + 1))
        best = int(np.where(has_turn if has_turn.any() else is_free, sizes, -1).argmax())
        chosen.append(best)
        is_free &= similarities[best] < _SAME_CENTRE
        is_free[best] = False
        residuals -= similarities[best, :, None] * residuals[best]
        sizes = np.einsum("ij,ij->i", residuals, residuals)
    new_centres, origins = rows[chosen], indices[candidates[chosen]]
    if shifts_off_rows and chosen:
        new_centres, origins = shift_off_rows(new_centres, rows), np.full_like(origins, -1)
    return Model(
        np.concatenate([model.centres, new_centres]),
        np.pad(model.coef, ((0, 0), (0, len(chosen)))),
        model.scores,
        np.concatenate([model.origins, origins]),
    )


def shift_off_rows(centres: Array, rows: Array) -> Array:
    """Move each Gaussian centre towards the nearest other row, so that a model holds no row."""
    lengths = np.square(centres).sum(axis=1)[:, None] + np.square(rows).sum(axis=1)
    squares = lengths - 2 * centres @ rows.T
    squares[squares <= _RELATIVE_NOISE * lengths] = np.inf
    steps = rows[squares.argmin(axis=1)] - centres
    distances = np.linalg.norm(steps, axis=1, keepdims=True)
    return np.asarray(centres + steps * _MAX_SHIFT / np.maximum(distances, 3 * _MAX_SHIFT))


def _pick_greedily(hessian: Array, gradient: Array, noise: Array, count: int) -> Array:
    """Return up to `count` candidates, each with the largest gain, gradient^2 / curvature.

    Each choice updates the other candidates' gains, by a step of Cholesky's factorisation.
    """
    curvature = hessian.diagonal().copy()
    factor = np.zeros((min(count, len(hessian)), len(hessian)))
    chosen: list[int] = []
    for step in range(len(factor)):
        gain = np.square(gradient).sum(axis=1) / np.maximum(curvature, noise)
        gain[curvature <= noise] = -1
        best = int(gain.argmax())
        if gain[best] < 0:
            break
        chosen.append(best)
        pivot = np.sqrt(curvature[best])
        factor[step] = (hessian[best] - factor[:step, best] @ factor[:step]) / pivot
        gradient = gradient - factor[step, :, None] * (gradient[best] / pivot)
        curvature -= np.square(factor[step])
        curvature[best] = 0
    return np.array(chosen, np.int64)


def drop_dependent_centres(chosen: Array, penalty: Array, n_old: int, jitter: float) -> Array:
    """Return the `chosen` centres that are linearly independent of each other and the old ones.

    That drops repeated rows, and any centres beyond the kernel's rank. `chosen` indexes `penalty`,
    whose first `n_old` rows are the intercept and the old centres.
    """
    chosen = chosen[penalty[chosen, chosen] > 0]
    if not len(chosen):
        return chosen
    remainder, cross = penalty[np.ix_(chosen, chosen)], penalty[1:n_old, chosen]
    if n_old > 1:
        remainder -= cross.T @ factorise(penalty[1:n_old, 1:n_old])(cross)
    lengths, tolerance = np.sqrt(penalty[chosen, chosen]), _MIN_NEW_DIRECTION * jitter
    remainder /= np.outer(lengths, lengths)
    if remainder.diagonal().max() <= tolerance:  # LAPACK does not test its first pivot
        return chosen[:0]
    _, order, rank, _ = dpstrf(remainder, tol=tolerance)
    return np.asarray(chosen[np.sort(order[:rank] - 1)])
