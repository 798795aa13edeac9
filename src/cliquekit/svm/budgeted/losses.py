"""The losses that the solver can minimise. For another task, add a subclass of `Loss`."""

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

    Only `compute_losses` and `compute_residuals` are required. Scale the loss so that its second
    derivative is at most 1, and mostly is 1 on the *active* rows, those with a residual. The solver
    assumes so when it chooses and moves centres.

    Those two and `compute_newton_terms` work entry by entry, on arrays of any shape. The other
    methods get `targets` and `scores` as (k, n). No method may change its arguments.
    """

    cost_scale = 1.0
    """The factor on every row's cost."""

    intercept_cost = 0.0
    """The objective's linear term in each intercept. The one-class SVM has one."""

    is_coupled = False
    """Whether all scores are fitted together, as they must be if a row has one value for them all.

    The loss then needs no `compute_newton_terms`.
    """

    has_margin = False
    """Whether most rows end with no loss. A large residual then marks a good place for a centre."""

    has_error = True
    """Whether `compute_errors` can compare models. If not, their objectives are compared."""

    min_objective_gain = 0.03
    """The share of the objective that a doubling of the centres must save, where that decides."""

    negligible_loss = 0.0
    """Added to that objective for each row, so that shrinking a tiny objective is no gain."""

    @abstractmethod
    def compute_losses(self, targets: Array, scores: Array) -> Array:
        """Return the loss of each score."""

    @abstractmethod
    def compute_residuals(self, targets: Array, scores: Array) -> Array:
        """Return minus the derivative of the loss in each score."""

    def compute_newton_terms(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """Return the weights and working targets of a Newton step's least squares fit.

        `weights * (working_targets - scores)` must be the residuals. A step is cheapest where both
        are the same as in the step before. By default, active rows weigh 1.
        """
        residuals = self.compute_residuals(targets, scores)
        return residuals != 0, scores + residuals

    def encode_targets(self, y: Array, dtype: type[np.floating]) -> Array:
        """Return the (k, n) targets for an estimator's `y`. By default, `y` is the one target."""
        return y.astype(dtype)[None]

    def assign_strata(self, y: Array) -> Array:
        """Return each row's group, from 0. By default there is one group.

        Even small groups get their share of the sampled rows and of the candidates for centres.
        """
        return np.zeros(len(y), np.int64)

    def guess_intercept(self, targets: Array, costs: Array) -> Array:
        """Return the (k,) scores before there are centres; by default, the least squares fit."""
        return np.asarray((targets @ costs - self.intercept_cost) / costs.sum())

    def compute_importance(self, targets: Array, scores: Array) -> Array:
        """Return each row's weight in sampling, above 0. By default it grows with the residual.

        The final fit may skip a row whose weight is under 1/2. It takes all others that memory
        allows.
        """
        return np.asarray(1 + 2 * np.abs(self.compute_residuals(targets, scores)).max(axis=0))

    def compute_errors(self, targets: Array, scores: Array) -> Array:
        """Return each held-out row's error; by default, its loss.

        budget="auto" judges by it, with thresholds that suit an error rate.
        """
        return np.asarray(self.compute_losses(targets, scores).sum(axis=0))

    def is_correct(self, targets: Array, scores: Array) -> Array:
        """Say which rows are predicted right; by default, those that are not active.

        If nearly all are, budget="auto" may grow further.
        """
        return np.asarray(~self.compute_residuals(targets, scores).any(axis=0))


class SquaredHinge(Loss):
    """The loss for each class against the rest. Targets are +1 or -1; slack = 1 - target * score.

    The loss is 0 up to a slack of 0, then slack^2 / 2, and a straight line from `_MAX_RESIDUAL` on,
    so that a mislabelled row has a bounded gradient, as it does in SVC. The size of a residual,
    times the row's cost, is the row's mass in the clique of Eq. 6.
    """

    has_margin = True
    _SMOOTHING = 0.1  # the margin over which a held-out row turns from wrong to right

    def __init__(self, n_classes: int, *, together: bool = False) -> None:
        self.is_coupled = together
        self._scored_classes = np.arange(n_classes) if n_classes > 2 else np.array([1])
        # SVC separates a class from one other at a time. Separating it from all others needs a
        # longer weight vector, which the same C would penalise more. So the costs are raised.
        self.cost_scale = np.sqrt(n_classes - 1)

    def compute_losses(self, targets: Array, scores: Array) -> Array:
        return _compute_huber_loss(1 - targets * scores, _MAX_RESIDUAL)

    def compute_residuals(self, targets: Array, scores: Array) -> Array:
        return np.asarray(np.clip(1 - targets * scores, 0, _MAX_RESIDUAL) * targets)

    def compute_newton_terms(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        slack, limit = 1 - targets * scores, _MAX_RESIDUAL
        # Past the limit the loss is linear, so Newton's weight would be 0. This weight gives the
        # right slope, with a parabola that lies above the loss.
        return (slack > 0) * (limit / np.maximum(slack, limit)), targets

    def encode_targets(self, y: Array, dtype: type[np.floating]) -> Array:
        return np.where(y == self._scored_classes[:, None], dtype(1), dtype(-1))

    def assign_strata(self, y: Array) -> Array:
        return y

    def compute_importance(self, targets: Array, scores: Array) -> Array:
        return _compute_hinge_importance(1 - (targets * scores).min(axis=0))

    def compute_errors(self, targets: Array, scores: Array) -> Array:
        """Return 1 for a wrong class and 0 for the right one, smoothed to cut the noise."""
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
    """Weston and Watkins's loss for many classes.

    Each other class has a slack of 1 - (own score - its score). The slacks' Euclidean norm goes
    through the function of `SquaredHinge`.

    The scores are corrections to a first model. So the first k rows of the targets hold that
    model's slacks. One more row holds the class numbers.
    """

    is_coupled, has_error, min_objective_gain = True, False, 0.2
    negligible_loss = 0.15
    cost_scale = 2.0  # makes up for the accuracy that a budget loses

    def __init__(self, first_scores: Array) -> None:
        self._first_scores = first_scores
        # With many class boundaries, even a far row may come to violate one, so every row gets a
        # fair chance. Of small data, all rows are taken.
        self._least_importance = max(0.1, 1000 / first_scores.shape[1])

    def compute_losses(self, targets: Array, scores: Array) -> Array:
        _, norm = self._compute_slacks(targets, scores)
        return _compute_huber_loss(norm, _MAX_RESIDUAL)[None]

    def compute_residuals(self, targets: Array, scores: Array) -> Array:
        residuals, norm = self._compute_slacks(targets, scores)
        residuals *= -_MAX_RESIDUAL / np.maximum(norm, _MAX_RESIDUAL)
        residuals[_index_own_scores(targets[-1])] = -residuals.sum(axis=0)
        return residuals

    def encode_targets(self, y: Array, dtype: type[np.floating]) -> Array:
        first = np.broadcast_to(self._first_scores, (len(self._first_scores), len(y)))
        targets = np.empty((len(first) + 1, len(y)), dtype)
        targets[:-1], targets[-1] = first - (first[_index_own_scores(y)] - 1), y
        targets[_index_own_scores(y)] = -np.inf
        return targets

    def assign_strata(self, y: Array) -> Array:
        return y

    def guess_intercept(self, targets: Array, costs: Array) -> Array:
        return np.zeros(len(targets) - 1)

    def compute_importance(self, targets: Array, scores: Array) -> Array:
        return (
            _compute_hinge_importance(self._compute_worst_slack(targets, scores))
            + self._least_importance
        )

    def is_correct(self, targets: Array, scores: Array) -> Array:
        return self._compute_worst_slack(targets, scores) < 1

    def _compute_worst_slack(self, targets: Array, scores: Array) -> Array:
        return np.asarray(
            (targets[:-1] + scores).max(axis=0) - scores[_index_own_scores(targets[-1])]
        )

    def _compute_slacks(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """Return the (k, n) slacks, clipped at 0, and each row's norm of them."""
        slacks = targets[:-1] + scores
        slacks -= scores[_index_own_scores(targets[-1])]
        np.maximum(slacks, 0, out=slacks)
        return slacks, np.sqrt(np.einsum("ij,ij->j", slacks, slacks))


class RoundedHinge(Loss):
    """A hinge whose corner is rounded off over some `width`, as in Huber's loss.

    Beyond that width, a row's dual weight is its cost, as in LIBSVM. A subclass defines the hinge
    by `_compute_excess`.
    """

    def __init__(self, width: float) -> None:
        self._width, self.cost_scale = width, 1 / width

    @abstractmethod
    def _compute_excess(self, targets: Array, scores: Array) -> Array:
        """Return how far each score must rise, or if negative fall, to have no loss."""

    def compute_losses(self, targets: Array, scores: Array) -> Array:
        return _compute_huber_loss(np.abs(self._compute_excess(targets, scores)), self._width)

    def compute_residuals(self, targets: Array, scores: Array) -> Array:
        return np.asarray(self._compute_excess(targets, scores).clip(-self._width, self._width))

    def compute_newton_terms(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """Weigh a row on the linear part by about slope / excess.

        The weight is rounded to a power of 4, because a weight that stays the same saves work.
        """
        excess = self._compute_excess(targets, scores)
        ratio = np.maximum(np.abs(excess) / self._width, 0.5)
        weights = np.ldexp(1.0, -2 * ((np.frexp(ratio)[1] + 1) // 2))
        return weights * (excess != 0), scores + excess.clip(-self._width, self._width) / weights


class EpsilonInsensitive(RoundedHinge):
    """SVR's loss, for targets whose spread is about 1."""

    _WIDTH, _MANY_ROWS = 0.2, 10_000

    def __init__(self, epsilon: float, n_rows: int, width: float | None = None) -> None:
        # With far fewer centres than rows the fit is smoother, as if C were less. To make up for
        # that, the loss stays quadratic for longer on large data, so a row weighs up to 1.5 C.
        max_weight = 1 + min(n_rows / self._MANY_ROWS, 1) / 2
        super().__init__(width or max_weight * self._WIDTH)
        self.cost_scale = 1.0 if width else self.cost_scale * max_weight
        # Centre the rounded part on epsilon, if epsilon is large enough for that.
        self._tube_radius = max(epsilon - self._WIDTH / 2, epsilon / 2)

    def _compute_excess(self, targets: Array, scores: Array) -> Array:
        errors = targets - scores
        return np.asarray(errors - errors.clip(-self._tube_radius, self._tube_radius))

    def compute_errors(self, targets: Array, scores: Array) -> Array:
        """Return the squared errors, whose mean is about 1 - R^2.

        They are capped, because one outlier would otherwise outweigh all other rows.
        """
        return np.asarray(np.minimum(np.square(targets - scores)[0], _MAX_RESIDUAL**2))


class OneClass(RoundedHinge):
    """The one-class loss of Schölkopf, Platt, Shawe-Taylor, Smola and Williamson.

    A score below 0 has a loss. The intercept is minus their offset. The dual weights add up to
    `intercept_cost`.
    """

    intercept_cost, has_error, min_objective_gain = 1.0, False, 0.002

    def _compute_excess(self, targets: Array, scores: Array) -> Array:
        return np.asarray(np.maximum(-scores, 0))


def _compute_huber_loss(excess: Array, limit: float) -> Array:
    """Return 0 up to an excess of 0, then excess^2 / 2, and a straight line from `limit` on."""
    clipped = np.clip(excess, 0, limit)
    return np.asarray(clipped * (excess - clipped / 2))


def _index_own_scores(classes: Array) -> tuple[Array, Array]:
    """Return the index of each row's score for its own class, in a (k, n) array."""
    return classes.astype(np.intp), np.arange(len(classes))


def _compute_hinge_importance(slack: Array) -> Array:
    """Return sampling weights that are largest for rows near the margin or inside it."""
    importance: Array = np.square(1 / (1 + np.square(np.minimum(slack, 0) / _NEARNESS)))
    importance += 2 * np.clip(slack, 0, _MAX_RESIDUAL) + _MIN_IMPORTANCE
    return importance
