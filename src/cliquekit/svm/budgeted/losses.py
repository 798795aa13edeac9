"""Losses: all that the solver knows about the task. Another task is another subclass of `Loss`."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit

from cliquekit.svm.matrices import Array

_MAX_RESIDUAL = 2.0
# A row this far outside the margin is a quarter as likely to be drawn as one on it.
_NEARNESS = 0.25
# Even the farthest rows get a chance, so that the model cannot go astray among them unseen.
_MIN_IMPORTANCE = 0.01


class Loss(ABC):
    """A convex, differentiable function of a score and its target, for n rows with k scores each.

    Only `value` and `residuals` are required. Scale the loss so that its second derivative is at
    most 1, and mostly is 1 on the *active* rows, those with a residual: the solver assumes so
    when it chooses and moves centres.

    `value`, `residuals` and `newton_step` work entry by entry, on arrays of any shape. The other
    methods that take `targets` and `scores` get them as (k, n). None may change its arguments.
    """

    cost_scale = 1.0
    """The factor on every row's cost."""

    intercept_cost = 0.0
    """The objective's linear term in each intercept. The one-class SVM has one."""

    is_coupled = False
    """Whether all scores are fitted together, as they must be if a row has one value for them all.

    The loss then needs no `newton_step`.
    """

    has_margin = False
    """Whether most rows end with no loss. A large residual then marks a good place for a centre."""

    has_error = True
    """Whether `error` tells a better model from a worse one. If not, the objective must."""

    min_objective_gain = 0.03
    """The share of the objective that a doubling of the centres must then save."""

    negligible_loss = 0.0
    """A row's loss that is added to that objective, so that saving most of little is no gain."""

    @abstractmethod
    def value(self, targets: Array, scores: Array) -> Array:
        """The loss of each score."""

    @abstractmethod
    def residuals(self, targets: Array, scores: Array) -> Array:
        """Minus the derivative of `value` in each score."""

    def newton_step(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """The weights and working targets of a least squares fit that stands in for the loss.

        `weights * (working_targets - scores)` must be the residuals. A step is cheapest where
        both are the same as in the step before.
        """
        residuals = self.residuals(targets, scores)
        return residuals != 0, scores + residuals

    def targets(self, y: Array, dtype: type[np.floating]) -> Array:
        """The (k, n) targets for an estimator's `y`."""
        return y.astype(dtype)[None]

    def strata(self, y: Array) -> Array:
        """Each row's group, from 0. Even small groups get their share of samples and centres."""
        return np.zeros(len(y), np.int64)

    def start_intercept(self, targets: Array, costs: Array) -> Array:
        """The (k,) scores before there are centres."""
        return np.asarray((targets @ costs - self.intercept_cost) / costs.sum())

    def importance(self, targets: Array, scores: Array) -> Array:
        """Each row's weight in sampling, above 0. Under 1/2, even the final fit may skip it."""
        return np.asarray(1 + 2 * np.abs(self.residuals(targets, scores)).max(axis=0))

    def error(self, targets: Array, scores: Array) -> Array:
        """Each held-out row's error, for the automatic budget, on the scale of an error rate."""
        return np.asarray(self.value(targets, scores).sum(axis=0))

    def is_correct(self, targets: Array, scores: Array) -> Array:
        """Whether each row's prediction is right. If nearly all are, the budget may grow more."""
        return np.asarray(~self.residuals(targets, scores).any(axis=0))


class SquaredHinge(Loss):
    """Each class against the rest, with targets of +1 and -1, and slack = 1 - target * score.

    The loss is 0 up to a slack of 0, then slack^2 / 2, and a straight line from `_MAX_RESIDUAL` on,
    so that a mislabelled row has a bounded gradient, as it does in SVC. The size of a residual,
    times the row's cost, is the row's mass in the clique of Eq. 6.
    """

    has_margin = True
    _SMOOTHING = 0.1  # the margin over which a held-out row turns from wrong to right

    def __init__(self, n_classes: int, *, together: bool = False) -> None:
        self.is_coupled = together
        self._scored_classes = np.arange(n_classes) if n_classes > 2 else np.array([1])
        # SVC parts one class from one other. Parting it from all others needs a longer vector,
        # which the same C would penalise more.
        self.cost_scale = np.sqrt(n_classes - 1)

    def value(self, targets: Array, scores: Array) -> Array:
        return _huber(1 - targets * scores, _MAX_RESIDUAL)

    def residuals(self, targets: Array, scores: Array) -> Array:
        return np.asarray(np.clip(1 - targets * scores, 0, _MAX_RESIDUAL) * targets)

    def newton_step(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        slack, limit = 1 - targets * scores, _MAX_RESIDUAL
        # Past the limit the loss has no curvature; this weight gives its slope, and stays safe.
        return (slack > 0) * (limit / np.maximum(slack, limit)), targets

    def targets(self, y: Array, dtype: type[np.floating]) -> Array:
        return np.where(y == self._scored_classes[:, None], dtype(1), dtype(-1))

    def strata(self, y: Array) -> Array:
        return y

    def importance(self, targets: Array, scores: Array) -> Array:
        return _hinge_importance(1 - (targets * scores).min(axis=0))

    def error(self, targets: Array, scores: Array) -> Array:
        """1 for a wrong class and 0 for the right one, smoothed in between to cut the noise."""
        if len(scores) == 1:
            margin = (targets * scores)[0]
        else:
            own = np.where(targets > 0, scores, -np.inf).max(axis=0)
            best_other = np.where(targets < 0, scores, -np.inf).max(axis=0)
            margin = (own - best_other) / 2
        return np.asarray(expit(-margin / self._SMOOTHING))

    def is_correct(self, targets: Array, scores: Array) -> Array:
        return np.asarray((targets * scores).min(axis=0) > 0)


class WestonWatkins(Loss):
    """Each other class has a slack of 1 - (own score - its score).

    The slacks' Euclidean norm goes through the function of `SquaredHinge`. Scores count from those
    of a first model, which the targets hold as the lead that each class still lacks. A further
    row of targets has the classes.
    """

    is_coupled, has_error, min_objective_gain = True, False, 0.2
    negligible_loss = 0.15
    cost_scale = 2.0  # so that a budget's loss of accuracy is made good

    def __init__(self, first_scores: Array) -> None:
        self._first_scores = first_scores
        # Among so many boundaries, a far row is likely to meet one. Few rows are all taken.
        self._least_importance = max(0.1, 1000 / first_scores.shape[1])

    def value(self, targets: Array, scores: Array) -> Array:
        _, norm = self._slacks(targets, scores)
        return _huber(norm, _MAX_RESIDUAL)[None]

    def residuals(self, targets: Array, scores: Array) -> Array:
        residuals, norm = self._slacks(targets, scores)
        residuals *= -_MAX_RESIDUAL / np.maximum(norm, _MAX_RESIDUAL)
        residuals[_own(targets[-1])] = -residuals.sum(axis=0)
        return residuals

    def targets(self, y: Array, dtype: type[np.floating]) -> Array:
        first = np.broadcast_to(self._first_scores, (len(self._first_scores), len(y)))
        targets = np.empty((len(first) + 1, len(y)), dtype)
        targets[:-1], targets[-1] = first - (first[_own(y)] - 1), y
        targets[_own(y)] = -np.inf
        return targets

    def strata(self, y: Array) -> Array:
        return y

    def start_intercept(self, targets: Array, costs: Array) -> Array:
        return np.zeros(len(targets) - 1)

    def importance(self, targets: Array, scores: Array) -> Array:
        return _hinge_importance(self._worst_slack(targets, scores)) + self._least_importance

    def is_correct(self, targets: Array, scores: Array) -> Array:
        return self._worst_slack(targets, scores) < 1

    def _worst_slack(self, targets: Array, scores: Array) -> Array:
        return np.asarray((targets[:-1] + scores).max(axis=0) - scores[_own(targets[-1])])

    def _slacks(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        slacks = targets[:-1] + scores
        slacks -= scores[_own(targets[-1])]
        np.maximum(slacks, 0, out=slacks)
        return slacks, np.sqrt(np.einsum("ij,ij->j", slacks, slacks))


class RoundedHinge(Loss):
    """A hinge whose corner is rounded off over some `width`, as in Huber's loss.

    Beyond that, a row's dual weight is its cost, as in LIBSVM. A subclass says what is hinged.
    """

    def __init__(self, width: float) -> None:
        self._width, self.cost_scale = width, 1 / width

    @abstractmethod
    def _excess(self, targets: Array, scores: Array) -> Array:
        """How far each score must rise, or if negative fall, to have no loss."""

    def value(self, targets: Array, scores: Array) -> Array:
        return _huber(np.abs(self._excess(targets, scores)), self._width)

    def residuals(self, targets: Array, scores: Array) -> Array:
        return np.asarray(self._excess(targets, scores).clip(-self._width, self._width))

    def newton_step(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """The straight part gets about slope / excess: a power of 4, so that it seldom changes."""
        excess = self._excess(targets, scores)
        ratio = np.maximum(np.abs(excess) / self._width, 0.5)
        weights = np.ldexp(1.0, -2 * ((np.frexp(ratio)[1] + 1) // 2))
        return weights * (excess != 0), scores + excess.clip(-self._width, self._width) / weights


class EpsilonInsensitive(RoundedHinge):
    """SVR's loss, for targets whose spread is about 1."""

    _WIDTH, _MANY_ROWS = 0.2, 10_000

    def __init__(self, epsilon: float, n_rows: int, width: float | None = None) -> None:
        # With far fewer centres than rows the fit is smoother, as if C were less. So the loss then
        # stays a square for longer, until a row weighs up to half as much again.
        heaviest = 1 + min(n_rows / self._MANY_ROWS, 1) / 2
        super().__init__(width or heaviest * self._WIDTH)
        self.cost_scale = 1.0 if width else self.cost_scale * heaviest
        self._reach = max(epsilon - self._WIDTH / 2, epsilon / 2)  # around the corner, if it fits

    def _excess(self, targets: Array, scores: Array) -> Array:
        errors = targets - scores
        return np.asarray(errors - errors.clip(-self._reach, self._reach))

    def error(self, targets: Array, scores: Array) -> Array:
        """Its mean is about 1 - R^2. A wild target is capped, or it would drown the others."""
        return np.asarray(np.minimum(np.square(targets - scores)[0], _MAX_RESIDUAL**2))


class OneClass(RoundedHinge):
    """Schölkopf, Platt, Shawe-Taylor, Smola and Williamson's: each score should reach 0.

    The intercept is minus their offset, and its cost is what the dual weights add up to.
    """

    intercept_cost, has_error, min_objective_gain = 1.0, False, 0.002

    def _excess(self, targets: Array, scores: Array) -> Array:
        return np.asarray(np.maximum(-scores, 0))


def _huber(excess: Array, limit: float) -> Array:
    """0 up to 0, then excess^2 / 2, and a straight line from `limit` on."""
    clipped = np.clip(excess, 0, limit)
    return np.asarray(clipped * (excess - clipped / 2))


def _own(classes: Array) -> tuple[Array, Array]:
    """Indexes each row's own score."""
    return classes.astype(np.intp), np.arange(len(classes))


def _hinge_importance(slack: Array) -> Array:
    """Most for the rows near the margin or inside it."""
    importance: Array = np.square(1 / (1 + np.square(np.minimum(slack, 0) / _NEARNESS)))
    importance += 2 * np.clip(slack, 0, _MAX_RESIDUAL) + _MIN_IMPORTANCE
    return importance
