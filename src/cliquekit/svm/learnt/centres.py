"""Placing the centres for a learnt kernel: rounds that each double them and move them."""

from collections.abc import Iterator

import numpy as np

from cliquekit.svm.budgeted.growth import Effort, converge
from cliquekit.svm.budgeted.moving import centre_gradient
from cliquekit.svm.budgeted.objective import Model, Problem, penalty_matrix, scored
from cliquekit.svm.budgeted.selection import add_centres
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.learnt.adam import Adam
from cliquekit.svm.learnt.least_squares import SquaredError, select_rows, solve_ridge
from cliquekit.svm.learnt.search import Search, count_batch_rows
from cliquekit.svm.matrices import Array

_FIRST_SIZE = 32
_ROWS_PER_CENTRE = 4  # at least, on the automatic budget
_STEP = 0.25  # in kernel widths
_MAX_MOVED = 1024  # a step takes time in proportion to the square of the centres
_MAX_MEASURED_ROWS = 30_000
_NEGLIGIBLE_LOSS = 0.005  # for each row


def place_centres(
    space: Space, problem: Problem, search: Search, effort: Effort, rng: np.random.Generator
) -> Iterator[Model]:
    """Yield better and better models. Only the last is fitted with the problem's own loss.

    More centres only bring the model closer to the exact fit, whose settings held-out rows chose.
    So no rows are held out here, and the automatic budget stops when the objective does.
    """
    n_rows, squared = len(problem.costs), problem._replace(loss=SquaredError())
    indices = np.sort(rng.permutation(n_rows)[:_MAX_MEASURED_ROWS])
    sample, no_rows = select_rows(squared, indices), np.zeros(0, np.int64)
    intercept = np.median(sample.targets, axis=1, keepdims=True).astype(np.float64)
    scores = np.repeat(intercept.astype(space.dtype) / 2, len(indices), axis=1)
    model, previous = Model(space.centres_at(no_rows), intercept / 2, scores, no_rows), np.inf
    for size in _list_sizes(
        effort.budget or min(search.max_centres, max(n_rows // _ROWS_PER_CENTRE, _FIRST_SIZE))
    ):
        n_new = size - len(model.centres)
        grown = add_centres(space, indices, sample, model, n_new, rng, leaves_rows=effort.may_move)
        if len(grown.centres) == len(model.centres):
            break
        if effort.may_move and size <= _MAX_MOVED:
            grown = _move_centres(space, squared, grown, search, rng)
        model, _, penalty = _fit_batch(space, sample, grown)
        yield model
        value = sample.objective(penalty, model.coef, model.scores)
        worthwhile = search.min_gain * (value + _NEGLIGIBLE_LOSS * sample.costs.sum())
        if effort.budget is None and previous - value < worthwhile:
            break
        previous = value
    if not len(model.centres):  # the targets leave nothing to explain
        first_row = np.zeros(1, np.int64)
        model = Model(
            space.centres_at(first_row), np.pad(intercept, ((0, 0), (0, 1))), scores, first_row
        )
    yield converge(space, problem, scored(space, model), rng)


def _list_sizes(largest: int) -> list[int]:
    sizes = [largest]
    while sizes[0] >= 2 * _FIRST_SIZE:
        sizes.insert(0, sizes[0] // 2)
    return sizes


def _move_centres(
    space: Space, problem: Problem, model: Model, search: Search, rng: np.random.Generator
) -> Model:
    """Descend the objective, with the coefficients fitted anew to a batch at each step."""
    adam = Adam(negligible_gradient=1e-6 * problem.costs.mean())
    for step in range(search.centre_steps):
        rows = rng.permutation(len(problem.costs))[: count_batch_rows(search, len(model.centres))]
        batch = select_rows(problem, rows)
        model, features, penalty = _fit_batch(space, batch, model)
        gradient = centre_gradient(features, penalty, batch, model)
        shift = _STEP * adam.compute_step(gradient, step / search.centre_steps)
        model = model._replace(centres=model.centres + shift)
    return model


def _fit_batch(space: Space, batch: Problem, model: Model) -> tuple[Model, Array, Array]:
    """Fit the coefficients of the model's centres. Also return the features and the penalty."""
    features = space.features_for(model.centres)(batch.rows)
    penalty = penalty_matrix(space, model.centres)
    coef, _ = solve_ridge(features, penalty, batch.targets, batch.costs)
    scores = coef.astype(space.dtype) @ features.T
    return model._replace(coef=coef, scores=scores), features, penalty
