"""A first model for many classes, in closed form: Fisher's discriminant on a few centres a class.

SVC parts each two classes half way between them, however small C is. One score for each class can
do so only with long weight vectors, which a penalty on their length would forbid. So the penalty
measures the distance from this model instead.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from cliquekit.svm.budgeted.losses import WestonWatkins
from cliquekit.svm.budgeted.newton import gram_matrix, solver_for
from cliquekit.svm.budgeted.objective import Model, penalty_matrix, scored
from cliquekit.svm.budgeted.selection import independent, shift_off_rows
from cliquekit.svm.budgeted.spaces import GaussianSpace, Space
from cliquekit.svm.matrices import Array, to_dense

_ROWS_PER_CENTRE, _MIN_ROWS_PER_CLASS = 12, 40
_LLOYD_STEPS = 2
# With fewer classes the vectors are short enough, and this rough model would only mislead.
_FULLY_TRUSTED_CLASSES = 100
_SCALING_ROWS = 1000
_LOG_SCALE_RANGE = (-12.0, 12.0)


def discriminant(
    space: Space, y: Array, costs: Array, size: int, may_move: bool, rng: np.random.Generator
) -> Model:
    """With at most `size` centres."""
    n_classes, order = int(y.max()) + 1, rng.permutation(len(y))
    per_class = -(-size // n_classes)
    by_class = np.split(order[y[order].argsort(kind="stable")], np.bincount(y).cumsum()[:-1])
    samples = [rows[: max(_ROWS_PER_CENTRE * per_class, _MIN_ROWS_PER_CLASS)] for rows in by_class]
    origins = np.concatenate([rows[: min(per_class, -(-len(rows) // 2))] for rows in samples])
    centres = space.centres_at(origins)
    if may_move and isinstance(space, GaussianSpace):
        seeds = np.split(centres, np.bincount(y[origins]).cumsum()[:-1])
        centres = np.concatenate(
            [_means(space, *each) for each in zip(samples, seeds, strict=True)]
        )
        origins = np.full(len(centres), -1)
    chosen = 1 + np.sort(rng.permutation(len(centres))[:size])
    kept = independent(chosen, penalty_matrix(space, centres), 1, space.jitter) - 1
    kept = kept if len(kept) else np.zeros(1, np.int64)
    rows = np.concatenate(samples)
    coef = _coefficients(space, centres[kept], rows, y[rows], costs[rows], costs.sum())
    model = scored(space, Model(centres[kept], coef, coef, origins[kept]))
    some = order[:_SCALING_ROWS]
    scale = _best_scale(
        WestonWatkins(np.zeros((n_classes, 1))), y[some], costs[some], model.scores[:, some]
    )
    scale *= min(n_classes / _FULLY_TRUSTED_CLASSES, 1) ** 2
    return model._replace(coef=scale * coef, scores=space.dtype(scale) * model.scores)


def _means(space: GaussianSpace, rows: Array, centres: Array) -> Array:
    """Some steps of k-means."""
    points = space.centres_at(rows)
    for _ in range(_LLOYD_STEPS if len(centres) > 1 else 1):
        nearest = (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        is_member = nearest == np.unique(nearest)[:, None]
        centres = is_member @ points / is_member.sum(axis=1, keepdims=True)
    is_lone = is_member.sum(axis=1) == 1
    centres[is_lone] = shift_off_rows(centres[is_lone], points)
    return centres


def _coefficients(
    space: Space, centres: Array, rows: Array, y: Array, costs: Array, total_cost: float
) -> Array:
    """It is the least squares SVM of each two classes, with all classes' scatter pooled."""
    features = space.features_for(centres)(space.rows[rows])[:, 1:]
    shares = costs / np.bincount(y, costs)[y]
    means = to_dense(sparse.csr_array((shares, (y, np.arange(len(y))))) @ features)
    features -= means.astype(features.dtype)[y]
    pair_cost = 2 * total_cost / len(means)
    scatter = gram_matrix(features, np.arange(len(y)), pair_cost * costs / costs.sum())
    middle = means.mean(axis=0)
    weights = solver_for(penalty_matrix(space, centres)[1:, 1:] + scatter)((means - middle).T).T
    return np.column_stack([-(weights * (means + middle)).sum(axis=1) / 2, weights])


def _best_scale(loss: WestonWatkins, y: Array, costs: Array, scores: Array) -> float:
    """The factor that suits the loss best. Where many would make no loss, the least of them."""
    targets, unit = loss.targets(y, scores.dtype.type), float(scores.std(axis=0).mean()) or 1.0

    def value(log_scale: float) -> float:
        scaled = scores * scores.dtype.type(np.exp(log_scale) / unit)
        return float(loss.value(targets, scaled)[0] @ costs / costs.sum() + 1e-4 * log_scale)

    best = minimize_scalar(value, bounds=_LOG_SCALE_RANGE, options={"xatol": 0.1})
    return float(np.exp(best.x) / unit)
