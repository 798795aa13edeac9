"""Inequalities that every independent set satisfies, and how to derive more of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.params import LinearParams

_PARAMS = LinearParams()


class Rows(NamedTuple):
    """`left @ x <= right`, in integers from 0."""

    left: sparse.csr_array
    right: Integers

    @classmethod
    def join(cls, *parts: "Rows") -> "Rows":
        lefts, rights = zip(*parts, strict=True)
        return cls(sparse.vstack(lefts), np.concatenate(rights))

    def slack(self, value: Floats) -> Floats:
        slack: Floats = self.right - self.left @ value
        return slack

    def select(self, which: Integers | NDArray[np.bool_]) -> "Rows":
        return Rows(self.left[which], self.right[which])

    def cuts(self, multipliers: sparse.csr_array, divisor: int, value: Floats) -> "Rows":
        """Add up multiples, divide, and round down, as Chvátal and Gomory do.

        That is exact, and valid for any multipliers from 0. Only what `value` violates is kept.
        """
        left = multipliers @ self.left
        # A column of high value is rounded up instead, by adding its upper bound.
        raised = left.copy()
        raised.data = -left.data % divisor * (value[left.indices] > 0.5)
        left.data = (left.data + raised.data) // divisor
        left.eliminate_zeros()
        cuts = Rows(left, (multipliers @ self.right + raised.sum(axis=1)) // divisor)
        is_useful = (cuts.slack(value) < -_PARAMS.min_violation) & (cuts.right <= _PARAMS.max_right)
        fingerprints = left @ np.random.default_rng(0).integers(2**32, size=len(value))
        distinct = np.unique(fingerprints, return_index=True)[1]
        return cuts.select(distinct[is_useful[distinct]])
