"""Learn a scale for each feature, and the cost of errors, by descending the held-out loss.

Each step splits a batch of rows anew, fits to one part, and measures on the other. The centres stay
at random rows meanwhile. Centres that moved would fit rows that later steps hold out.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.svm.budgeted.objective import Problem, build_penalty_matrix
from cliquekit.svm.budgeted.sampling import balance_strata
from cliquekit.svm.budgeted.spaces import MAX_MOVABLE_WIDTH, GaussianSpace
from cliquekit.svm.learnt.adam import Adam
from cliquekit.svm.learnt.least_squares import SquaredError, clip_targets, solve_ridge
from cliquekit.svm.learnt.search import SearchLimits, count_batch_rows
from cliquekit.svm.matrices import (
    Array,
    Matrix,
    estimate_median_and_spread,
    find_used_columns,
    scale_columns,
    select_columns,
)

_FEW_CENTRES, _MANY_CENTRES = 128, 512
_ROWS_PER_CENTRE = 4  # at least, unless that leaves only the few centres
_CENTRES_PER_BUDGET = 4  # a centre that has moved does the work of several random ones
_HELD_OUT_SHARE = 0.25
_MIN_ROWS = 20  # with fewer rows, the first guess at the scales stays
_MAX_SPREADS = 10  # values are clipped at this many spreads from the median
_STEP = 0.35  # in the logarithm of a scale
_NARROWINGS = (3, 8, 20)  # factors on all the first scales, to try before the descent
_MIN_NARROWING_GAIN = 0.1  # a share of the loss
_FIRST_COST, _COST_RANGE = 10.0, (1e-2, 300.0)
# Pulls the scales' logarithms towards their mean, as strongly as this many rows would. Without it,
# small tables with many columns fit the scales to noise.
_PRIOR_ROWS = 4
_NEGLIGIBLE_LOSS = 5e-4  # for each row


class LearntKernel(NamedTuple):
    """The scales of the kernel exp(-|scales * (x - z)|^2), and the cost of errors."""

    scales: Array
    cost: float  # of a row whose weight is 1


def learn_kernel(
    problem: Problem,
    search: SearchLimits,
    budget: int | None,
    rng: np.random.Generator,
    *,
    fits_cost: bool,
) -> LearntKernel:
    """Learn the scales, and a factor on the problem's costs. That is 1 unless `fits_cost`."""
    n_rows, width = problem.rows.shape
    columns = _choose_columns(problem.rows)
    rows = _clip_outliers(select_columns(problem.rows, columns))
    problem = problem._replace(rows=rows, targets=clip_targets(problem.targets))
    first_scales = _guess_scales(problem.rows)
    unit = 1 / problem.costs.mean() if fits_cost else 1.0
    # The parameters: the log of a factor on each first scale, and last that of one on the costs.
    log_factors = np.append(np.zeros(len(columns)), np.log(_FIRST_COST) if fits_cost else 0)
    # Rare classes get their share of the centres.
    shares = 1 / n_rows + balance_strata(np.ones(n_rows), problem.strata)
    candidates = np.argsort(rng.exponential(size=n_rows) / shares)

    def evaluate(log_factors: Array, n_centres: int, order: Array) -> tuple[float, Array]:
        indices = order[: count_batch_rows(search, n_centres) * 4 // 3]
        batch = problem.select_rows(np.concatenate([candidates[:n_centres], indices]))
        scaled = scale_columns(batch.rows, first_scales * np.exp(log_factors[:-1]))
        costs = batch.costs * unit * np.exp(log_factors[-1])
        return compute_gradient(batch._replace(rows=scaled, costs=costs), n_centres)

    if n_rows >= _MIN_ROWS:
        many = int(np.clip(n_rows // _ROWS_PER_CENTRE, 2 * _FEW_CENTRES, _MANY_CENTRES))
        many = min(many, n_rows, _CENTRES_PER_BUDGET * (budget or many))
        few, order = min(_FEW_CENTRES, many), rng.permutation(n_rows)
        log_factors = _choose_start(lambda start: evaluate(start, few, order)[0], log_factors)
        adam = Adam(negligible_gradient=1 / n_rows)
        for n_centres, n_steps in zip((few, many), search.scale_steps, strict=True):
            for step in range(n_steps):
                _, gradient = evaluate(log_factors, n_centres, rng.permutation(n_rows))
                gradient[:-1] += (
                    2 * _PRIOR_ROWS / n_rows * (log_factors[:-1] - log_factors[:-1].mean())
                )
                gradient[-1] *= fits_cost
                log_factors += _STEP * adam.compute_step(gradient[:, None], step / n_steps)[:, 0]
                log_factors[-1] = log_factors[-1].clip(*np.log(_COST_RANGE))
    scales = np.zeros(width)
    scales[columns] = first_scales * np.exp(log_factors[:-1])
    return LearntKernel(scales, float(unit * np.exp(log_factors[-1])))


def _choose_start(compute_log_loss: Callable[[Array], float], log_factors: Array) -> Array:
    """Return the log factors to start from: those given, or a clearly better narrower kernel's.

    A kernel far too wide sees no pattern, so the gradient would not lead to a narrow one. One far
    too narrow predicts a constant, and has no gradient at all. So a narrower kernel must also beat
    a constant, which is what a cost near 0 gives.
    """
    is_scale = np.arange(len(log_factors)) < len(log_factors) - 1
    without_costs = np.where(is_scale, log_factors, log_factors - 20)
    best, best_loss = (
        log_factors,
        min(compute_log_loss(log_factors), compute_log_loss(without_costs)),
    )
    for factor in _NARROWINGS:
        start = log_factors + is_scale * np.log(factor)
        if (loss := compute_log_loss(start)) < best_loss - _MIN_NARROWING_GAIN:
            best, best_loss = start, loss
    return best


def compute_gradient(batch: Problem, n_centres: int) -> tuple[float, Array]:
    """Return the log of the held-out loss, and its gradient in the logs of the scales and cost.

    The batch's rows are already scaled. First come the centres, then the held-out rows, then the
    rows to fit. The gradient follows the coefficients as they adapt (implicit differentiation).
    """
    space = GaussianSpace(batch.rows, None, gamma=1.0)
    centres, rows = space.make_centres(np.arange(n_centres)), space.rows[n_centres:]
    targets, costs = batch.targets[:, n_centres:], batch.costs[n_centres:]
    held, fitted = slice(n_held := int(_HELD_OUT_SHARE * len(costs))), slice(n_held, None)
    features, penalty = space.bind_centres(centres)(rows), build_penalty_matrix(space, centres)
    coef, solve = solve_ridge(features[fitted], penalty, targets[:, fitted], costs[fitted])
    scores = coef.astype(space.dtype) @ features.T

    shares = costs[held] / costs[held].sum()
    held_out = targets[:, held], scores[:, held]
    loss = batch.loss.compute_losses(*held_out).sum(axis=0) @ shares + _NEGLIGIBLE_LOSS
    by_score, weighted_residuals = np.zeros_like(scores), np.zeros_like(scores)
    by_score[:, held] = -batch.loss.compute_residuals(*held_out) * shares / loss
    adjoint = solve((by_score[:, held] @ features[held]).T).T
    by_score[:, fitted] = -(adjoint.astype(space.dtype) @ features[fitted].T) * costs[fitted]
    weighted_residuals[:, fitted] = (
        SquaredError().compute_residuals(targets, scores)[:, fitted] * costs[fitted]
    )

    # The gradients in the exponents of the kernel: between rows and centres, and among centres.
    between = np.vstack([by_score, weighted_residuals]).T @ np.vstack([coef, adjoint]).astype(
        space.dtype
    )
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
    if len(columns := find_used_columns(X)) <= MAX_MOVABLE_WIDTH:
        return columns
    warnings.warn(
        f"gamma='learn' uses only the {MAX_MOVABLE_WIDTH:,} fullest of these {len(columns):,} "
        "sparse columns; any other gamma uses all",
        stacklevel=5,
    )
    counts = np.bincount(select_columns(X, columns).indices)
    return np.sort(columns[np.argsort(-counts, stable=True)[:MAX_MOVABLE_WIDTH]])


def _clip_outliers(X: Matrix) -> Matrix:
    """Clip values far outside their column's usual range. One outlier would shrink its scale."""
    if not sparse.issparse(X):
        medians, spreads = np.transpose([*map(estimate_median_and_spread, X.T)])
        return X.clip(medians - _MAX_SPREADS * spreads, medians + _MAX_SPREADS * spreads)
    by_column = sparse.csc_array(X, copy=True)
    for values in np.split(by_column.data, by_column.indptr[1:-1]):
        if values.any():
            limit = _MAX_SPREADS * np.quantile(np.abs(values[values != 0]), 0.9)
            values.clip(-limit, limit, out=values)
    return by_column.tocsr()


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
