"""The outer loop: rounds that each add centres, fit their coefficients, and move them."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from cliquekit.svm.budgeted.conjugate_gradients import fit_together
from cliquekit.svm.budgeted.discriminant import discriminant
from cliquekit.svm.budgeted.losses import Loss, WestonWatkins
from cliquekit.svm.budgeted.moving import move_centres
from cliquekit.svm.budgeted.newton import fit_coefficients, step_towards
from cliquekit.svm.budgeted.objective import Model, Problem, penalty_matrix, scored
from cliquekit.svm.budgeted.sampling import draw_sample
from cliquekit.svm.budgeted.schedule import FixedBudget, auto_budget
from cliquekit.svm.budgeted.selection import add_centres, add_centres_by_residual
from cliquekit.svm.budgeted.spaces import GaussianSpace, Space
from cliquekit.svm.matrices import Array

_BASE_SAMPLE, _SAMPLE_PER_CENTRE = 1200, 40
_MAX_FEATURE_BYTES = 2**29
_ROUND_NEWTON_STEPS, _FINAL_NEWTON_STEPS = 3, 20
_MOVE_EVALUATIONS = 7
# Past this, adding centres gains more than moving them for the same time. A given budget asks for
# a small model, and is worth more time.
_MAX_MOVED_IF_AUTO, _MAX_MOVED_CENTRES = 128, 320
_MAX_NEWTON_CENTRES = 512
_MAX_FINAL_PASSES = 5
_FINAL_TOLERANCE_FACTOR = 10
_SAMPLED_SHARE = 0.04
_GRADIENT_STEPS = 5  # in place of one of Newton's
# With many classes, the first model has this many centres for each square root of the rows.
_FIRST_CENTRES, _MAX_FIRST_CENTRES = 1.5, 512


class Effort(NamedTuple):
    budget: int | None  # None finds its own size
    may_move: bool
    tolerance: float


def grow(
    space: Space, loss: Loss, y: Array, costs: Array, effort: Effort, rng: np.random.Generator
) -> Iterator[Model]:
    """Yield better and better models, each usable."""
    problem, no_rows = pose_problem(space, loss, y, costs, effort), np.zeros(0, np.int64)
    intercept = loss.start_intercept(problem.targets, problem.costs)[:, None]
    scores = np.repeat(intercept.astype(space.dtype), len(y), axis=1)
    start = Model(space.centres_at(no_rows), intercept, scores, no_rows)
    max_moved = _MAX_MOVED_IF_AUTO if effort.budget is None else _MAX_MOVED_CENTRES
    return _rounds(space, problem, start, effort, rng, max_moved)


def grow_many_classes(
    space: Space, y: Array, costs: Array, effort: Effort, rng: np.random.Generator
) -> Iterator[Model]:
    """The same, from Fisher's discriminant and with centres that stay where they are put."""
    size = max(int(y.max()) + 1, min(int(_FIRST_CENTRES * len(y) ** 0.5), _MAX_FIRST_CENTRES))
    first = discriminant(space, y, costs, min(size, effort.budget or size), effort.may_move, rng)
    problem = pose_problem(space, WestonWatkins(first.scores), y, costs, effort)
    model = first._replace(coef=np.zeros_like(first.coef), scores=np.zeros_like(first.scores))
    _, sample, model = draw_sample(problem, model, _sample_size(space, size), rng)
    for _ in range(2):  # at first every row is active, which makes a poor preconditioner
        model = _refit(space, sample, model, _ROUND_NEWTON_STEPS)
    model = scored(space, model)
    for later in itertools.chain([model], _rounds(space, problem, model, effort, rng, max_moved=0)):
        coef = later.coef.copy()
        coef[:, : first.coef.shape[1]] += first.coef
        yield later._replace(coef=coef, scores=later.scores + first.scores)


def pose_problem(space: Space, loss: Loss, y: Array, costs: Array, effort: Effort) -> Problem:
    targets, strata = loss.targets(y, space.dtype), loss.strata(y)
    costs, is_hurried = costs * loss.cost_scale, effort.budget is None and loss.has_margin
    return Problem(loss, space.rows, targets, strata, costs, effort.tolerance, is_hurried)


def _rounds(
    space: Space,
    problem: Problem,
    model: Model,
    effort: Effort,
    rng: np.random.Generator,
    max_moved: int,
) -> Iterator[Model]:
    budget, may_move = effort.budget, effort.may_move and isinstance(space, GaussianSpace)
    max_moved = max_moved if may_move else 0
    schedule = auto_budget(space, problem, rng) if budget is None else FixedBudget(budget)
    training = problem._replace(costs=problem.costs.copy())
    training.costs[schedule.held_out] = 0
    while size := schedule.next_size(model):
        indices, sample, trial = draw_sample(training, model, _sample_size(space, size), rng)
        n_new = size - len(model.centres)
        if isinstance(space, GaussianSpace) and _is_large(sample, size):
            trial = add_centres_by_residual(
                space, indices, sample, trial, n_new, rng, leaves_rows=may_move
            )
        else:
            trial = add_centres(space, indices, sample, trial, n_new, rng, leaves_rows=may_move)
        if len(trial.centres) == len(model.centres):
            break
        if size <= max_moved:
            trial = move_centres(space, sample, trial, _MOVE_EVALUATIONS)
        else:
            trial = _refit(space, sample, trial, _ROUND_NEWTON_STEPS)
        model = scored(space, trial)
        yield model
    if not len(model.centres):  # the kernel is 0 on every row, or no row is active
        first_row, coef = np.zeros(1, np.int64), np.pad(model.coef, ((0, 0), (0, 1)))
        yield Model(space.centres_at(first_row), coef, model.scores, first_row)
        return
    if len(model.centres) <= max_moved:
        _, sample, trial = draw_sample(problem, model, _sample_size(space, len(model.centres)), rng)
        model = scored(space, move_centres(space, sample, trial, _MOVE_EVALUATIONS))
    yield converge(space, problem, model, rng)


def converge(space: Space, problem: Problem, model: Model, rng: np.random.Generator) -> Model:
    """Fit the coefficients to every row that matters to the loss, until the other rows agree."""
    penalty = penalty_matrix(space, model.centres)
    model = model._replace(coef=model.coef.copy(), scores=model.scores.copy())
    value_of = partial(problem.objective, penalty)
    value, tolerance = (
        value_of(model.coef, model.scores),
        _FINAL_TOLERANCE_FACTOR * problem.tolerance,
    )
    for _ in range(_MAX_FINAL_PASSES):
        _, sample, trial = draw_sample(problem, model, _max_rows(space, len(model.centres)), rng)
        trial = _refit(space, sample, trial, _FINAL_NEWTON_STEPS)
        promised = sample.objective(penalty, trial.coef, trial.scores)
        goal, previous = scored(space, trial), value
        value = step_towards(goal.coef, goal.scores, model.coef, model.scores, value, value_of)
        rows_agree = value - promised < tolerance * abs(promised)
        has_stalled = previous - value < tolerance * abs(previous)
        if rows_agree or has_stalled:
            break
    return model


def _refit(space: Space, sample: Problem, model: Model, max_steps: int) -> Model:
    features = space.features_for(model.centres)(sample.rows)
    penalty = penalty_matrix(space, model.centres)
    if sample.loss.is_coupled or _is_large(sample, len(model.centres)):
        return fit_together(features, penalty, sample, model, _GRADIENT_STEPS * max_steps)
    return fit_coefficients(features, penalty, sample, model, max_steps)


def _is_large(problem: Problem, n_centres: int) -> bool:
    """Whether a round with so many centres should do without exact Hessians, which cost most."""
    return problem.is_hurried and n_centres > _MAX_NEWTON_CENTRES


def _sample_size(space: Space, n_centres: int) -> int:
    # Scoring very many rows takes so long that a larger sample costs little more.
    base = max(_BASE_SAMPLE, int(_SAMPLED_SHARE * space.rows.shape[0]))
    return min(base + _SAMPLE_PER_CENTRE * n_centres, _max_rows(space, n_centres))


def _max_rows(space: Space, n_centres: int) -> int:
    return _MAX_FEATURE_BYTES // (np.dtype(space.dtype).itemsize * (1 + n_centres))
