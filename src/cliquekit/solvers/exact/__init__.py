"""Bitset branch and bound, for node weights, edge weights or both, of either sign."""

from cliquekit.solvers.exact.branch_and_bound import (
    MAX_UNLISTED_NODES,
    BranchAndBound,
    is_within_reach,
)

__all__ = ["MAX_UNLISTED_NODES", "BranchAndBound", "is_within_reach"]
