"""Bitset branch and bound, for node weights, edge weights or both, of either sign."""

from cliquekit.solvers.exact.proof import MAX_UNLISTED_NODES, Proof, is_within_reach

__all__ = ["MAX_UNLISTED_NODES", "Proof", "is_within_reach"]
