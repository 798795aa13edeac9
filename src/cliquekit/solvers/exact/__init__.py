"""Bitset branch and bound, and listing, for node weights, edge weights or both, of either sign."""

from cliquekit.solvers.exact.branch_and_bound import (
    MAX_UNLISTED_NODES,
    BranchAndBound,
    is_within_reach,
    listed_edges,
)
from cliquekit.solvers.exact.listing import Lister

__all__ = ["MAX_UNLISTED_NODES", "BranchAndBound", "Lister", "is_within_reach", "listed_edges"]
