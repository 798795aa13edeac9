"""Importance sampling of the rows that a round works on."""

import numpy as np

from cliquekit.svm.budgeted.objective import Model, Problem
from cliquekit.svm.matrices import Array, rows_at


def draw_sample(
    problem: Problem, model: Model, size: int, rng: np.random.Generator
) -> tuple[Array, Problem, Model]:
    """Draw about `size` rows or fewer, with costs raised so that the objective stays unbiased."""
    importance = np.concatenate(problem.by_blocks(problem.loss.importance, model.scores))
    chance = np.minimum(2 * importance, problem.costs > 0)
    if chance.sum() > size:
        mass = importance * problem.costs
        # Half of the sample is shared equally among the strata, for the sake of small ones.
        totals = np.bincount(problem.strata, mass)
        mass *= (size * (1 / totals.sum() + _evening(totals)) / 2).take(problem.strata)
        chance = np.minimum(chance, mass, out=mass)
    indices = np.flatnonzero(rng.random(len(chance)) < chance)
    sample = problem._replace(
        rows=rows_at(problem.rows, indices),
        targets=problem.targets.take(indices, axis=1),
        strata=problem.strata[indices],
        costs=problem.costs[indices] / chance[indices],
    )
    return indices, sample, model._replace(scores=model.scores.take(indices, axis=1))


def share_by_stratum(mass: Array, strata: Array) -> Array:
    """Scale `mass` to add up to 1, with the same total in each stratum that has any."""
    return np.asarray(mass * _evening(np.bincount(strata, mass))[strata])


def _evening(totals: Array) -> Array:
    share = 1 / np.count_nonzero(totals)
    return np.asarray(np.divide(share, totals, out=np.zeros_like(totals), where=totals > 0))
