"""Compress a column's tails, so that a few outliers do not flatten the other values."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from cliquekit.svm.matrices import Array, estimate_median_and_spread

_LINEAR_RANGE = 3  # standard deviations, within which little changes
_MAX_SKEW = 0.7
_MAX_ROWS = 5000  # on which the skew is measured
_BENDS = (2, 1, 1 / 2, 1 / 4)  # where a skewed column may turn logarithmic, in its medians


class TailCompressor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps x to asinh((x - centre) / scale): nearly linear at the centre, logarithmic far from it.

    The centre is the median. With `removes_skew`, that of a column with a long upper tail, such as
    counts or prices, is its least value.
    """

    def __init__(self, *, removes_skew: bool = False) -> None:
        self.removes_skew = removes_skew

    @property
    def n_features_in_(self) -> int:
        return len(self.centre_)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.centre_, self.scale_ = np.transpose([*map(self._choose_curve, np.asarray(X).T)])
        return self

    def transform(self, X: Any) -> Array:
        return np.asarray(np.arcsinh((np.asarray(X) - self.centre_) / self.scale_))

    def _choose_curve(self, values: Array) -> tuple[float, float]:
        """Return one column's centre and scale."""
        median, spread = estimate_median_and_spread(values)
        usual = median, _LINEAR_RANGE * spread
        if not self.removes_skew:
            return usual
        least, values = values.min(), np.sort(values)[:: -(-len(values) // _MAX_ROWS)]
        values = values.clip(*np.quantile(values, [0.005, 0.995]))
        is_least_an_outlier = values[0] - least > median - values[0]
        if (
            is_least_an_outlier
            or len(np.unique(values)) < 5
            or _measure_skew(values, *usual) < _MAX_SKEW
        ):
            return usual
        typical = float(np.median(values[values > least] - least))
        curves = [usual, *((least, bend * typical) for bend in _BENDS)]
        return min(curves, key=lambda curve: abs(_measure_skew(values, *curve)))


def _measure_skew(values: Array, centre: float, scale: float) -> float:
    """Return the skewness of the values after the curve with this centre and scale."""
    gaps = np.arcsinh((values - centre) / scale)
    gaps -= gaps.mean()
    return float(np.mean(gaps * gaps * gaps) / np.mean(gaps * gaps) ** 1.5)
