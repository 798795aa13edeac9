"""Draw the rows that a round works on, by importance sampling."""

import numpy as np

from cliquekit.svm.budgeted.objective import Model, Problem
from cliquekit.svm.matrices import Array, split_into_blocks
from cliquekit.svm.threads import map_in_threads


def draw_sample(
    problem: Problem, model: Model, size: int, rng: np.random.Generator
) -> tuple[Array, Problem, Model]:
    """Draw about `size` rows or fewer, with costs raised so that the objective stays unbiased.

    Return their indices, the problem on them, and the model with only their scores.
    """
    importance = np.concatenate(
        problem.apply_by_blocks(problem.loss.compute_importance, model.scores)
    )
    row_blocks, n_strata = list(split_into_blocks(len(importance), 2)), problem.strata.max() + 1
    chance, mass = np.empty_like(importance), np.empty(len(importance))

    def weigh_rows(rows: slice) -> tuple[float, Array]:
        np.minimum(2 * importance[rows], problem.costs[rows] > 0, out=chance[rows])
        np.multiply(importance[rows], problem.costs[rows], out=mass[rows])
        return chance[rows].sum(), np.bincount(problem.strata[rows], mass[rows], n_strata)

    counts, sums = zip(*map_in_threads(weigh_rows, row_blocks), strict=True)
    # Half of the sample is shared equally among the strata, so that small ones are not missed.
    totals, is_too_many = np.sum(sums, axis=0), sum(counts) > size
    factors = size * (1 / totals.sum() + _compute_balancing_factors(totals)) / 2
    draws, chance = rng.random(len(chance)), mass if is_too_many else chance

    def draw_rows(rows: slice) -> Array:
        if is_too_many:
            chance[rows] *= factors.take(problem.strata[rows])
            np.minimum(chance[rows], np.minimum(2 * importance[rows], 1), out=chance[rows])
        return np.asarray(rows.start + np.flatnonzero(draws[rows] < chance[rows]))

    indices = np.concatenate([*map_in_threads(draw_rows, row_blocks)])
    sample = problem.select_rows(indices)
    sample = sample._replace(costs=sample.costs / chance[indices])
    return indices, sample, model._replace(scores=model.scores.take(indices, axis=1))


def balance_strata(mass: Array, strata: Array) -> Array:
    """Scale `mass` to add up to 1, with the same total in each stratum that has any."""
    return np.asarray(mass * _compute_balancing_factors(np.bincount(strata, mass))[strata])


def _compute_balancing_factors(totals: Array) -> Array:
    """Return the factors that make the positive totals equal, and make them add up to 1."""
    share = 1 / np.count_nonzero(totals)
    return np.asarray(np.divide(share, totals, out=np.zeros_like(totals), where=totals > 0))
