"""Drawing the rows that a round works on: most of those near the margin, and few of the rest."""

import numpy as np

from cliquekit.svm.budgeted.objective import MAX_PULL, Model, Problem
from cliquekit.svm.matrices import Array

# A row this far outside the margin is a quarter as likely to be drawn as one on it.
_NEARNESS = 0.25
# Even the farthest rows get a chance, so that the model cannot go astray among them unseen.
_MIN_INTEREST = 0.01


def draw_sample(
    problem: Problem, model: Model, size: int, rng: np.random.Generator
) -> tuple[Array, Problem, Model]:
    """Draw about `size` rows or fewer, with costs raised so that the objective stays unbiased."""
    slack = 1 - (problem.signs * model.scores).min(axis=0)
    interest = np.square(1 / (1 + np.square(np.minimum(slack, 0) / _NEARNESS)))
    interest += 2 * np.clip(slack, 0, MAX_PULL) + _MIN_INTEREST
    chance = np.minimum(2 * interest, problem.costs > 0)
    if chance.sum() > size:
        mass = interest * problem.costs
        # Half of the sample is shared equally among the classes, for the sake of rare ones.
        share = (mass / mass.sum() + share_by_class(mass, problem.labels)) / 2
        chance = np.minimum(chance, size * share)
    indices = np.flatnonzero(rng.random(len(chance)) < chance)
    sample = Problem(
        problem.rows[indices],
        problem.labels[indices],
        problem.signs.take(indices, axis=1),
        problem.costs[indices] / chance[indices],
    )
    return indices, sample, model._replace(scores=model.scores.take(indices, axis=1))


def share_by_class(mass: Array, labels: Array) -> Array:
    """Scale `mass` to add up to 1, with the same total in each class that has any."""
    totals = np.bincount(labels, mass)
    scale = np.divide(1 / np.count_nonzero(totals), totals, out=totals, where=totals > 0)
    return np.asarray(mass * scale[labels])
