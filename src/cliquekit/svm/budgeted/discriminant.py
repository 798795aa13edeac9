"""Fit a first model for many classes: Fisher's discriminant on a few centres of each class.

SVC puts the boundary half way between two classes, however small C is. With one score for each
class, that needs long weight vectors, which a penalty on their length would forbid. So the solver
penalises the distance from this model instead.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from cliquekit.svm.budgeted.losses import WestonWatkins
from cliquekit.svm.budgeted.newton import compute_gram_matrix, factorise
from cliquekit.svm.budgeted.objective import Model, build_penalty_matrix, score_all_rows
from cliquekit.svm.budgeted.selection import drop_dependent_centres, shift_off_rows
from cliquekit.svm.budgeted.spaces import GaussianSpace, Space
from cliquekit.svm.matrices import Array, to_dense

_ROWS_PER_CENTRE, _MIN_ROWS_PER_CLASS = 12, 40
_LLOYD_STEPS = 2
# With fewer classes than this, the model is scaled down. Short weight vectors are then enough, and
# this rough model would mislead the solver.
_FULLY_TRUSTED_CLASSES = 100
_SCALING_ROWS = 1000
_LOG_SCALE_RANGE = (-12.0, 12.0)


def fit_discriminant(
    space: Space, y: Array, costs: Array, size: int, may_move: bool, rng: np.random.Generator
) -> Model:
    """Return Fisher's discriminant on at most `size` centres, scaled to suit the hinge loss."""
    n_classes, order = int(y.max()) + 1, rng.permutation(len(y))
    per_class = -(-size // n_classes)
    by_class = np.split(order[y[order].argsort(kind="stable")], np.bincount(y).cumsum()[:-1])
    samples = [rows[: max(_ROWS_PER_CENTRE * per_class, _MIN_ROWS_PER_CLASS)] for rows in by_class]
    origins = np.concatenate([rows[: min(per_class, -(-len(rows) // 2))] for rows in samples])
    centres = space.make_centres(origins)
    if may_move and isinstance(space, GaussianSpace):
        seeds = np.split(centres, np.bincount(y[origins]).cumsum()[:-1])
        centres = np.concatenate(
            [_run_k_means(space, *each) for each in zip(samples, seeds, strict=True)]
        )
        origins = np.full(len(centres), -1)
    chosen = 1 + np.sort(rng.permutation(len(centres))[:size])
    kept = drop_dependent_centres(chosen, build_penalty_matrix(space, centres), 1, space.jitter) - 1
    kept = kept if len(kept) else np.zeros(1, np.int64)
    rows = np.concatenate(samples)
    coef = _solve_discriminant(space, centres[kept], rows, y[rows], costs[rows], costs.sum())
    model = score_all_rows(space, Model(centres[kept], coef, coef, origins[kept]))
    scaling_rows = order[:_SCALING_ROWS]
    scale = _fit_score_scale(
        WestonWatkins(np.zeros((n_classes, 1))),
        y[scaling_rows],
        costs[scaling_rows],
        model.scores[:, scaling_rows],
    )
    scale *= min(n_classes / _FULLY_TRUSTED_CLASSES, 1) ** 2
    return model._replace(coef=scale * coef, scores=space.dtype(scale) * model.scores)


def _run_k_means(space: GaussianSpace, rows: Array, centres: Array) -> Array:
    """Return the centres after a few steps of k-means on these rows. Empty clusters are dropped."""
    points = space.make_centres(rows)
    for _ in range(_LLOYD_STEPS if len(centres) > 1 else 1):
        nearest = (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        is_member = nearest == np.unique(nearest)[:, None]
        centres = is_member @ points / is_member.sum(axis=1, keepdims=True)
    is_lone = is_member.sum(axis=1) == 1
    centres[is_lone] = shift_off_rows(centres[is_lone], points)
    return centres


def _solve_discriminant(
    space: Space, centres: Array, rows: Array, y: Array, costs: Array, total_cost: float
) -> Array:
    """Return the (k, 1 + m) coefficients of Fisher's discriminant on these rows.

    It equals the least squares SVM of each pair of classes, with all classes' scatter pooled.
    """
    features = space.bind_centres(centres)(space.rows[rows])[:, 1:]
    shares = costs / np.bincount(y, costs)[y]
    means = to_dense(sparse.csr_array((shares, (y, np.arange(len(y))))) @ features)
    features -= means.astype(features.dtype)[y]
    pair_cost = 2 * total_cost / len(means)
    scatter = compute_gram_matrix(features, np.arange(len(y)), pair_cost * costs / costs.sum())
    middle = means.mean(axis=0)
    weights = factorise(build_penalty_matrix(space, centres)[1:, 1:] + scatter)(
        (means - middle).T
    ).T
    return np.column_stack([-(weights * (means + middle)).sum(axis=1) / 2, weights])


def _fit_score_scale(loss: WestonWatkins, y: Array, costs: Array, scores: Array) -> float:
    """Return the factor on the scores that minimises the loss; of several, the smallest."""
    targets, unit = (
        loss.encode_targets(y, scores.dtype.type),
        float(scores.std(axis=0).mean()) or 1.0,
    )

    def compute_loss(log_scale: float) -> float:
        scaled = scores * scores.dtype.type(np.exp(log_scale) / unit)
        return float(
            loss.compute_losses(targets, scaled)[0] @ costs / costs.sum() + 1e-4 * log_scale
        )

    best = minimize_scalar(compute_loss, bounds=_LOG_SCALE_RANGE, options={"xatol": 0.1})
    return float(np.exp(best.x) / unit)
