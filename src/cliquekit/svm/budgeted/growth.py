"""Run the solver's rounds, which each add centres, fit their coefficients, and move them."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from cliquekit.svm.budgeted.conjugate_gradients import fit_by_conjugate_gradients
from cliquekit.svm.budgeted.discriminant import fit_discriminant
from cliquekit.svm.budgeted.losses import Loss, WestonWatkins
from cliquekit.svm.budgeted.moving import move_centres
from cliquekit.svm.budgeted.newton import fit_by_newton, step_towards
from cliquekit.svm.budgeted.objective import Model, Problem, build_penalty_matrix, score_all_rows
from cliquekit.svm.budgeted.sampling import draw_sample
from cliquekit.svm.budgeted.schedule import FixedBudget, choose_auto_budget
from cliquekit.svm.budgeted.selection import add_centres, add_centres_by_residual
from cliquekit.svm.budgeted.spaces import GaussianSpace, Space
from cliquekit.svm.matrices import Array

_BASE_SAMPLE, _SAMPLE_PER_CENTRE = 1200, 40
_MAX_FEATURE_BYTES = 2**29
_ROUND_NEWTON_STEPS, _FINAL_NEWTON_STEPS = 3, 20
_MOVE_EVALUATIONS = 7
# With more centres than this, adding centres gains more than moving them for the same time. The
# limit is higher for a given budget, since its user wants a small model.
_MAX_MOVED_IF_AUTO, _MAX_MOVED_CENTRES = 128, 320
_MAX_NEWTON_CENTRES = 512
_MAX_FINAL_PASSES = 5
_FINAL_TOLERANCE_FACTOR = 10
_SAMPLED_SHARE = 0.04
_GRADIENT_STEPS = 5  # conjugate gradient steps in place of one Newton step
# With many classes, the first model has this many centres for each square root of the rows.
_FIRST_CENTRES, _MAX_FIRST_CENTRES = 1.5, 512


class SolverOptions(NamedTuple):
    """The estimator's settings that the solver needs."""

    budget: int | None  # the most centres; with None, the solver chooses
    may_move: bool
    tolerance: float


def grow_model(
    space: Space,
    loss: Loss,
    y: Array,
    costs: Array,
    options: SolverOptions,
    rng: np.random.Generator,
) -> Iterator[Model]:
    """Yield a usable model after each round, starting from no centres. The last is the best."""
    problem, no_rows = build_problem(space, loss, y, costs, options), np.zeros(0, np.int64)
    intercept = loss.guess_intercept(problem.targets, problem.costs)[:, None]
    scores = np.repeat(intercept.astype(space.dtype), len(y), axis=1)
    start = Model(space.make_centres(no_rows), intercept, scores, no_rows)
    max_moved = _MAX_MOVED_IF_AUTO if options.budget is None else _MAX_MOVED_CENTRES
    return _run_rounds(space, problem, start, options, rng, max_moved)


def grow_many_class_model(
    space: Space, y: Array, costs: Array, options: SolverOptions, rng: np.random.Generator
) -> Iterator[Model]:
    """Yield models as `grow_model` does, but fit all classes together, and move no centre.

    Each model is Fisher's discriminant plus a correction. Only the correction is penalised.
    """
    size = max(int(y.max()) + 1, min(int(_FIRST_CENTRES * len(y) ** 0.5), _MAX_FIRST_CENTRES))
    first = fit_discriminant(
        space, y, costs, min(size, options.budget or size), options.may_move, rng
    )
    problem = build_problem(space, WestonWatkins(first.scores), y, costs, options)
    model = first._replace(coef=np.zeros_like(first.coef), scores=np.zeros_like(first.scores))
    _, sample, model = draw_sample(problem, model, _choose_sample_size(space, size), rng)
    for _ in range(2):  # fit twice, as the first preconditioner is poor: every row is then active
        model = _fit_to_sample(space, sample, model, _ROUND_NEWTON_STEPS)
    model = score_all_rows(space, model)
    for correction in itertools.chain(
        [model], _run_rounds(space, problem, model, options, rng, max_moved=0)
    ):
        coef = correction.coef.copy()
        coef[:, : first.coef.shape[1]] += first.coef
        yield correction._replace(coef=coef, scores=correction.scores + first.scores)


def build_problem(
    space: Space, loss: Loss, y: Array, costs: Array, options: SolverOptions
) -> Problem:
    targets, strata = loss.encode_targets(y, space.dtype), loss.assign_strata(y)
    costs, may_skip_hessians = costs * loss.cost_scale, options.budget is None and loss.has_margin
    return Problem(loss, space.rows, targets, strata, costs, options.tolerance, may_skip_hessians)


def _run_rounds(
    space: Space,
    problem: Problem,
    model: Model,
    options: SolverOptions,
    rng: np.random.Generator,
    max_moved: int,
) -> Iterator[Model]:
    """Grow `model`, and yield it after each round and after the final fit.

    Centres move only while there are at most `max_moved`.
    """
    budget, may_move = options.budget, options.may_move and isinstance(space, GaussianSpace)
    max_moved = max_moved if may_move else 0
    schedule = choose_auto_budget(space, problem, rng) if budget is None else FixedBudget(budget)
    training = problem._replace(costs=problem.costs.copy())
    training.costs[schedule.held_out] = 0
    while size := schedule.choose_next_size(model):
        indices, sample, trial = draw_sample(training, model, _choose_sample_size(space, size), rng)
        n_new = size - len(model.centres)
        if isinstance(space, GaussianSpace) and _should_skip_hessians(sample, size):
            trial = add_centres_by_residual(
                space, indices, sample, trial, n_new, rng, shifts_off_rows=may_move
            )
        else:
            trial = add_centres(space, indices, sample, trial, n_new, rng, shifts_off_rows=may_move)
        if len(trial.centres) == len(model.centres):
            break
        if size <= max_moved:
            trial = move_centres(space, sample, trial, _MOVE_EVALUATIONS)
        else:
            trial = _fit_to_sample(space, sample, trial, _ROUND_NEWTON_STEPS)
        model = score_all_rows(space, trial)
        yield model
    if not len(model.centres):  # the kernel is 0 on every row, or no row is active
        first_row, coef = np.zeros(1, np.int64), np.pad(model.coef, ((0, 0), (0, 1)))
        yield Model(space.make_centres(first_row), coef, model.scores, first_row)
        return
    if len(model.centres) <= max_moved:
        _, sample, trial = draw_sample(
            problem, model, _choose_sample_size(space, len(model.centres)), rng
        )
        model = score_all_rows(space, move_centres(space, sample, trial, _MOVE_EVALUATIONS))
    yield fit_final_coefficients(space, problem, model, rng)


def fit_final_coefficients(
    space: Space, problem: Problem, model: Model, rng: np.random.Generator
) -> Model:
    """Fit the coefficients to the rows that matter to the loss, as many as memory allows.

    Sample and fit again until the objective on all rows matches the sample's, or stops falling.
    """
    penalty = build_penalty_matrix(space, model.centres)
    model = model._replace(coef=model.coef.copy(), scores=model.scores.copy())
    compute_objective = partial(problem.compute_objective, penalty)
    value = compute_objective(model.coef, model.scores)
    tolerance = _FINAL_TOLERANCE_FACTOR * problem.tolerance
    for _ in range(_MAX_FINAL_PASSES):
        _, sample, trial = draw_sample(
            problem, model, _count_rows_within_memory(space, len(model.centres)), rng
        )
        trial = _fit_to_sample(space, sample, trial, _FINAL_NEWTON_STEPS)
        sample_value = sample.compute_objective(penalty, trial.coef, trial.scores)
        goal, previous = score_all_rows(space, trial), value
        value = step_towards(
            goal.coef, goal.scores, model.coef, model.scores, value, compute_objective
        )
        rows_agree = value - sample_value < tolerance * abs(sample_value)
        has_stalled = previous - value < tolerance * abs(previous)
        if rows_agree or has_stalled:
            break
    return model


def _fit_to_sample(space: Space, sample: Problem, model: Model, max_steps: int) -> Model:
    """Fit the model's coefficients to `sample`, by Newton's method or by conjugate gradients."""
    features = space.bind_centres(model.centres)(sample.rows)
    penalty = build_penalty_matrix(space, model.centres)
    if sample.loss.is_coupled or _should_skip_hessians(sample, len(model.centres)):
        return fit_by_conjugate_gradients(
            features, penalty, sample, model, _GRADIENT_STEPS * max_steps
        )
    return fit_by_newton(features, penalty, sample, model, max_steps)


def _should_skip_hessians(problem: Problem, n_centres: int) -> bool:
    """Say whether a round with so many centres does without exact Hessians, its main cost."""
    return problem.may_skip_hessians and n_centres > _MAX_NEWTON_CENTRES


def _choose_sample_size(space: Space, n_centres: int) -> int:
    # Scoring very many rows takes so long that a larger sample costs little more.
    base = max(_BASE_SAMPLE, int(_SAMPLED_SHARE * space.rows.shape[0]))
    return min(base + _SAMPLE_PER_CENTRE * n_centres, _count_rows_within_memory(space, n_centres))


def _count_rows_within_memory(space: Space, n_centres: int) -> int:
    return _MAX_FEATURE_BYTES // (np.dtype(space.dtype).itemsize * (1 + n_centres))
