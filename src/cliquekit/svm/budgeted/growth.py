"""The outer loop: rounds that each add centres, fit their coefficients, and move them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.moving import move_centres
from cliquekit.svm.budgeted.newton import fit_coefficients, step_towards
from cliquekit.svm.budgeted.objective import Model, Problem, penalty_matrix
from cliquekit.svm.budgeted.sampling import draw_sample
from cliquekit.svm.budgeted.schedule import AutoBudget, FixedBudget
from cliquekit.svm.budgeted.selection import add_centres
from cliquekit.svm.budgeted.spaces import GaussianSpace, Space
from cliquekit.svm.matrices import Array, blocks

_BASE_SAMPLE, _SAMPLE_PER_CENTRE = 1200, 40
_MAX_FEATURE_BYTES = 2**29
_ROUND_NEWTON_STEPS, _FINAL_NEWTON_STEPS = 3, 20
_MOVE_EVALUATIONS = 7
# Past this, adding centres gains more than moving them for the same time.
_MAX_MOVED_CENTRES = 320
_MAX_FINAL_PASSES = 5
_FINAL_TOLERANCE = 0.01


def grow(
    space: Space,
    loss: Loss,
    y: Array,
    costs: Array,
    budget: int | None,
    may_move: bool,
    rng: np.random.Generator,
) -> Iterator[Model]:
    """Yield better and better models, each usable. A `budget` of None finds its own size."""
    targets = loss.targets(y, space.dtype)
    problem = Problem(loss, space.rows, targets, loss.strata(y), costs * loss.cost_scale)
    intercept = loss.start_intercept(targets, costs)[:, None]
    scores = np.repeat(intercept.astype(space.dtype), len(y), axis=1)
    model = Model(space.centres_at(np.zeros(0, np.int64)), intercept, scores)

    schedule = AutoBudget(space, problem, rng) if budget is None else FixedBudget(budget)
    training = problem._replace(costs=problem.costs.copy())
    training.costs[schedule.held_out] = 0
    may_move &= isinstance(space, GaussianSpace)
    while size := schedule.next_size(model):
        indices, sample, trial = draw_sample(training, model, _sample_size(space, size), rng)
        trial = add_centres(space, indices, sample, trial, size - len(model.centres), rng)
        if len(trial.centres) == len(model.centres):
            break
        if may_move and size <= _MAX_MOVED_CENTRES:
            trial = move_centres(space, sample, trial, _MOVE_EVALUATIONS)
        else:
            trial = _refit(space, sample, trial, _ROUND_NEWTON_STEPS)
        model = _scored(space, trial)
        yield model
    if not len(model.centres):  # the kernel is 0 on every row, or no row is active
        any_centre = space.centres_at(np.zeros(1, np.int64))
        yield Model(any_centre, np.pad(intercept, ((0, 0), (0, 1))), scores)
        return
    if may_move and len(model.centres) <= _MAX_MOVED_CENTRES:
        _, sample, trial = draw_sample(problem, model, _sample_size(space, len(model.centres)), rng)
        model = _scored(space, move_centres(space, sample, trial, _MOVE_EVALUATIONS))
    yield _converge(space, problem, model, rng)


def _converge(space: Space, problem: Problem, model: Model, rng: np.random.Generator) -> Model:
    """Fit the coefficients to every row that matters to the loss, until the other rows agree."""
    penalty = penalty_matrix(space, model.centres)
    model = Model(model.centres, model.coef.copy(), model.scores.copy())
    value_of = partial(problem.objective, penalty)
    value = value_of(model.coef, model.scores)
    for _ in range(_MAX_FINAL_PASSES):
        _, sample, trial = draw_sample(problem, model, _max_rows(space, len(model.centres)), rng)
        trial = _refit(space, sample, trial, _FINAL_NEWTON_STEPS)
        promised = sample.objective(penalty, trial.coef, trial.scores)
        goal, previous = _scored(space, trial), value
        value = step_towards(goal.coef, goal.scores, model.coef, model.scores, value, value_of)
        rows_agree = value - promised < _FINAL_TOLERANCE * abs(promised)
        has_stalled = previous - value < _FINAL_TOLERANCE * abs(previous)
        if rows_agree or has_stalled:
            break
    return model


def _refit(space: Space, sample: Problem, model: Model, max_steps: int) -> Model:
    features = space.features_for(model.centres)(sample.rows)
    return fit_coefficients(
        features, penalty_matrix(space, model.centres), sample, model, max_steps
    )


def _scored(space: Space, model: Model) -> Model:
    """Score every row, without holding their features."""
    features, coef = space.features_for(model.centres), model.coef.astype(space.dtype)
    scores = np.empty((len(coef), space.rows.shape[0]), space.dtype)
    for block in blocks(scores.shape[1], coef.shape[1]):
        scores[:, block] = coef @ features(space.rows[block]).T
    return model._replace(scores=scores)


def _sample_size(space: Space, n_centres: int) -> int:
    return min(_BASE_SAMPLE + _SAMPLE_PER_CENTRE * n_centres, _max_rows(space, n_centres))


def _max_rows(space: Space, n_centres: int) -> int:
    return _MAX_FEATURE_BYTES // (np.dtype(space.dtype).itemsize * (1 + n_centres))
