"""Importance sampling of the rows that a round works on."""

import numpy as np

from cliquekit.svm.budgeted.objective import Model, Problem
from cliquekit.svm.matrices import Array


def draw_sample(
    problem: Problem, model: Model, size: int, rng: np.random.Generator
) -> tuple[Array, Problem, Model]:
    """Draw about `size` rows or fewer, with costs raised so that the objective stays unbiased."""
    importance = problem.loss.importance(problem.targets, model.scores)
    chance = np.minimum(2 * importance, problem.costs > 0)
    if chance.sum() > size:
        mass = importance * problem.costs
        # Half of the sample is shared equally among the strata, for the sake of small ones.
        share = (mass / mass.sum() + share_by_stratum(mass, problem.strata)) / 2
        chance = np.minimum(chance, size * share)
    indices = np.flatnonzero(rng.random(len(chance)) < chance)
    sample = Problem(
        problem.loss,
        problem.rows[indices],
        problem.targets.take(indices, axis=1),
        problem.strata[indices],
        problem.costs[indices] / chance[indices],
    )
    return indices, sample, model._replace(scores=model.scores.take(indices, axis=1))


def share_by_stratum(mass: Array, strata: Array) -> Array:
    """Scale `mass` to add up to 1, with the same total in each stratum that has any."""
    totals = np.bincount(strata, mass)
    scale = np.divide(1 / np.count_nonzero(totals), totals, out=totals, where=totals > 0)
    return np.asarray(mass * scale[strata])
