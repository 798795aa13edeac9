"""Learning a scale for each feature, and the cost of errors, by descending the held-out loss.

Each step splits a batch of rows anew, fits to one part, and measures on the other. The centres stay
at random rows meanwhile: centres that moved would learn the held-out rows of later steps.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.svm.budgeted.objective import Problem, penalty_matrix
from cliquekit.svm.budgeted.sampling import share_by_stratum
from cliquekit.svm.budgeted.spaces import MAX_MOVABLE_WIDTH, GaussianSpace
from cliquekit.svm.learnt.adam import Adam
from cliquekit.svm.learnt.least_squares import SquaredError, select_rows, solve_ridge
from cliquekit.svm.learnt.search import Search
from cliquekit.svm.matrices import Array, Matrix, narrowed, scale_columns, used_columns

_FEW_CENTRES, _MANY_CENTRES = 128, 512
_ROWS_PER_CENTRE = 4  # at least, unless that leaves only the few centres
_CENTRES_PER_BUDGET = 4  # a centre that has moved does the work of several random ones
_HELD_OUT_SHARE = 0.25
_MIN_ROWS = 20  # fewer say nothing about the scales
_STEP = 0.35  # in the logarithm of a scale
_FIRST_COST, _COST_RANGE = 10.0, (1e-2, 300.0)
# Pulls the scales' logarithms towards their mean, as strongly as this many rows would. Without it,
# small tables with many columns fit the scales to noise.
_PRIOR_ROWS = 4
_NEGLIGIBLE_LOSS = 5e-4  # for each row


class LearntKernel(NamedTuple):
    """The kernel is exp(-|scales * (x - z)|^2)."""

    scales: Array
    cost: float  # of a row whose weight is 1


def learn_kernel(
    problem: Problem,
    search: Search,
    budget: int | None,
    rng: np.random.Generator,
    *,
    fits_cost: bool,
) -> LearntKernel:
    """Learn from a problem whose costs are the rows' weights, or without `fits_cost`, final."""
    n_rows, width = problem.rows.shape
    columns = _choose_columns(problem.rows)
    problem = problem._replace(rows=narrowed(problem.rows, columns))
    first_scales = _guess_scales(problem.rows)
    unit = 1 / problem.costs.mean() if fits_cost else 1.0
    # The logarithms of the factors on the first scales, and last that on the costs.
    logs = np.append(np.zeros(len(columns)), np.log(_FIRST_COST) if fits_cost else 0)

    n_centres = int(np.clip(n_rows // _ROWS_PER_CENTRE, 2 * _FEW_CENTRES, _MANY_CENTRES))
    n_centres = min(n_centres, _CENTRES_PER_BUDGET * (budget or n_centres))
    shares = 1 / n_rows + share_by_stratum(np.ones(n_rows), problem.strata)
    candidates = np.argsort(rng.exponential(size=n_rows) / shares)
    adam = Adam(negligible_gradient=1 / n_rows)
    stages = zip((min(_FEW_CENTRES, n_centres), n_centres), search.scale_steps, strict=True)
    for size, n_steps in stages if n_rows >= _MIN_ROWS else ():
        for step in range(n_steps):
            rows = rng.permutation(n_rows)[: (search.batch_rows + 4 * size) * 4 // 3]
            batch = select_rows(problem, np.concatenate([candidates[:size], rows]))
            batch = batch._replace(
                rows=scale_columns(batch.rows, first_scales * np.exp(logs[:-1])),
                costs=batch.costs * unit * np.exp(logs[-1]),
            )
            gradient = compute_gradient(batch, min(size, n_rows))[1]
            gradient[:-1] += 2 * _PRIOR_ROWS / n_rows * (logs[:-1] - logs[:-1].mean())
            gradient[-1] *= fits_cost
            logs += _STEP * adam.compute_step(gradient[:, None], step / n_steps)[:, 0]
            logs[-1] = logs[-1].clip(*np.log(_COST_RANGE))
    scales = np.zeros(width)
    scales[columns] = first_scales * np.exp(logs[:-1])
    return LearntKernel(scales, float(unit * np.exp(logs[-1])))


def compute_gradient(batch: Problem, n_centres: int) -> tuple[float, Array]:
    """Return the log of the held-out loss, and its gradient in the logs of the scales and cost.

    The batch's rows are already scaled. First come the centres, then the held-out rows, then the
    rows to fit. The gradient follows the coefficients as they adapt (implicit differentiation).
    """
    space = GaussianSpace(batch.rows, None, gamma=1.0)
    centres, rows = space.centres_at(np.arange(n_centres)), space.rows[n_centres:]
    targets, costs = batch.targets[:, n_centres:], batch.costs[n_centres:]
    held, fitted = slice(n_held := int(_HELD_OUT_SHARE * len(costs))), slice(n_held, None)
    features, penalty = space.features_for(centres)(rows), penalty_matrix(space, centres)
    coef, solve = solve_ridge(features[fitted], penalty, targets[:, fitted], costs[fitted])
    scores = coef.astype(space.dtype) @ features.T

    shares = costs[held] / costs[held].sum()
    held_out = targets[:, held], scores[:, held]
    loss = batch.loss.value(*held_out).sum(axis=0) @ shares + _NEGLIGIBLE_LOSS
    by_score, pulls = np.zeros_like(scores), np.zeros_like(scores)
    by_score[:, held] = -batch.loss.residuals(*held_out) * shares / loss
    adjoint = solve((by_score[:, held] @ features[held]).T).T
    by_score[:, fitted] = -(adjoint.astype(space.dtype) @ features[fitted].T) * costs[fitted]
    pulls[:, fitted] = SquaredError().residuals(targets, scores)[:, fitted] * costs[fitted]

    # The gradients in the exponents of the kernel: between rows and centres, and among centres.
    between = np.vstack([by_score, pulls]).T @ np.vstack([coef, adjoint]).astype(space.dtype)
    between *= features
    among = -(adjoint.T @ coef * penalty)[1:, 1:]
    by_scale = _sum_squared_gaps(between[:, 1:], rows[:, :-2], centres)
    by_scale += _sum_squared_gaps(among, centres, centres)
    return float(np.log(loss)), np.append(-2 * by_scale, -among.sum())


def _sum_squared_gaps(weights: Array, rows: Matrix, centres: Array) -> Array:
    """For each feature, sum weight * (x - z)^2 over all pairs of a row and a centre."""
    squares = rows.power(2) if sparse.issparse(rows) else np.square(rows)
    row_sums = weights @ np.ones(weights.shape[1], weights.dtype)
    centre_sums = np.ones(len(weights), weights.dtype) @ weights
    products = ((rows.T @ weights) * centres.T).sum(axis=1)
    return np.asarray(squares.T @ row_sums + centre_sums @ np.square(centres) - 2 * products)


def _choose_columns(X: Matrix) -> Array:
    """Return all columns; of sparse rows, the most used ones, since the centres are dense."""
    if not sparse.issparse(X):
        return np.arange(X.shape[1])
    if len(columns := used_columns(X)) <= MAX_MOVABLE_WIDTH:
        return columns
    counts = np.bincount(narrowed(X, columns).indices)
    return np.sort(columns[np.argsort(-counts, stable=True)[:MAX_MOVABLE_WIDTH]])


def _guess_scales(X: Matrix) -> Array:
    """Return scales that give each column's values the same size, and the kernel a usual width.

    Values at a column's median do not count, so that a rare category is not blown up. A constant
    column gets 0.
    """
    if sparse.issparse(X):
        gaps = sparse.csr_array(X, dtype=np.float64)
        squares, counts = gaps.power(2).sum(axis=0), (gaps != 0).sum(axis=0)
    else:
        gaps = X - np.median(X, axis=0).astype(np.float64)
        squares, counts = np.square(gaps).sum(axis=0), np.count_nonzero(gaps, axis=0)
    variances = squares / X.shape[0] - np.square(gaps.mean(axis=0))
    varies = variances > 1e-12 * squares / X.shape[0]
    factors = np.divide(counts, squares, out=np.zeros(X.shape[1]), where=varies)
    return np.asarray(np.sqrt(factors / (2 * factors @ variances or 1)))
