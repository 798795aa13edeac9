"""Place the centres for a learnt kernel, in rounds that each double them and move them."""

from collections.abc import Iterator

import numpy as np

from cliquekit.svm.budgeted.growth import SolverOptions, fit_final_coefficients
from cliquekit.svm.budgeted.moving import compute_centre_gradient
from cliquekit.svm.budgeted.objective import Model, Problem, build_penalty_matrix, score_all_rows
from cliquekit.svm.budgeted.selection import add_centres
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.learnt.adam import Adam
from cliquekit.svm.learnt.least_squares import SquaredError, solve_ridge
from cliquekit.svm.learnt.search import SearchLimits, count_batch_rows
from cliquekit.svm.matrices import Array

_FIRST_SIZE = 32
_ROWS_PER_CENTRE = 4  # at least, on the automatic budget
_STEP = 0.25  # in kernel widths
_MAX_MOVED = 1024  # a step takes time in proportion to the square of the centres
_MAX_MEASURED_ROWS = 30_000
_NEGLIGIBLE_LOSS = 0.005  # for each row


def place_centres(
    space: Space,
    problem: Problem,
    search: SearchLimits,
    options: SolverOptions,
    rng: np.random.Generator,
) -> Iterator[Model]:
    """Yield a model after each round. Only the last is fitted with the problem's own loss.

    More centres only bring the model closer to the exact fit, whose settings held-out rows chose.
    So no rows are held out here, and the automatic budget stops when the objective stops falling.
    """
    n_rows, least_squares = len(problem.costs), problem._replace(loss=SquaredError())
    indices = np.sort(rng.permutation(n_rows)[:_MAX_MEASURED_ROWS])
    sample, no_rows = least_squares.select_rows(indices), np.zeros(0, np.int64)
    intercept = np.median(sample.targets, axis=1, keepdims=True).astype(np.float64)
    scores = np.repeat(intercept.astype(space.dtype) / 2, len(indices), axis=1)
    model, previous = Model(space.make_centres(no_rows), intercept / 2, scores, no_rows), np.inf
    for size in _list_sizes(
        options.budget or min(search.max_centres, max(n_rows // _ROWS_PER_CENTRE, _FIRST_SIZE))
    ):
        n_new = size - len(model.centres)
        grown = add_centres(
            space, indices, sample, model, n_new, rng, shifts_off_rows=options.may_move
        )
        if len(grown.centres) == len(model.centres):
            break
        if options.may_move and size <= _MAX_MOVED:
            grown = _move_centres(space, least_squares, grown, search, rng)
        model, _, penalty = _fit_batch(space, sample, grown)
        yield model
        value = sample.compute_objective(penalty, model.coef, model.scores)
        min_saving = search.min_gain * (value + _NEGLIGIBLE_LOSS * sample.costs.sum())
        if options.budget is None and previous - value < min_saving:
            break
        previous = value
    if not len(model.centres):  # the targets leave nothing to explain
        first_row = np.zeros(1, np.int64)
        model = Model(
            space.make_centres(first_row), np.pad(intercept, ((0, 0), (0, 1))), scores, first_row
        )
    yield fit_final_coefficients(space, problem, score_all_rows(space, model), rng)


def _list_sizes(largest: int) -> list[int]:
    """Return each round's number of centres, doubling up to `largest`."""
    sizes = [largest]
    while sizes[0] >= 2 * _FIRST_SIZE:
        sizes.insert(0, sizes[0] // 2)
    return sizes


def _move_centres(
    space: Space, problem: Problem, model: Model, search: SearchLimits, rng: np.random.Generator
) -> Model:
    """Descend the objective, with the coefficients fitted anew to a batch at each step."""
    adam = Adam(negligible_gradient=1e-6 * problem.costs.mean())
    for step in range(search.centre_steps):
        rows = rng.permutation(len(problem.costs))[: count_batch_rows(search, len(model.centres))]
        batch = problem.select_rows(rows)
        model, features, penalty = _fit_batch(space, batch, model)
        gradient = compute_centre_gradient(features, penalty, batch, model)
        shift = _STEP * adam.compute_step(gradient, step / search.centre_steps)
        model = model._replace(centres=model.centres + shift)
    return model


def _fit_batch(space: Space, batch: Problem, model: Model) -> tuple[Model, Array, Array]:
    """Fit the coefficients of the model's centres. Also return the features and the penalty."""
    features = space.bind_centres(model.centres)(batch.rows)
    penalty = build_penalty_matrix(space, model.centres)
    coef, _ = solve_ridge(features, penalty, batch.targets, batch.costs)
    scores = coef.astype(space.dtype) @ features.T
    return model._replace(coef=coef, scores=scores), features, penalty
