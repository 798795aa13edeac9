"""Exact searches on bitsets: branch and bound, branch and reduce, and listing maximal cliques."""

from cliquekit.solvers.exact.branch_and_bound import (
    MAX_UNLISTED_NODES,
    BranchAndBound,
    can_list_edges,
    list_edges,
)
from cliquekit.solvers.exact.listing import Lister

__all__ = ["MAX_UNLISTED_NODES", "BranchAndBound", "Lister", "can_list_edges", "list_edges"]
