"""Drawing in a column's tails, so that a few wild values do not flatten the others."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from cliquekit.svm.matrices import Array, robust_moments

_STRAIGHT = 3  # standard deviations, within which little changes


class TailCompressor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Nearly linear around the median, and logarithmic far from it. It keeps the order."""

    @property
    def n_features_in_(self) -> int:
        return len(self.centre_)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.centre_, spread = np.transpose([*map(robust_moments, np.asarray(X).T)])
        self.scale_ = _STRAIGHT * spread
        return self

    def transform(self, X: Any) -> Array:
        return np.asarray(np.arcsinh((np.asarray(X) - self.centre_) / self.scale_))
