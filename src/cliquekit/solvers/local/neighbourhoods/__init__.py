"""The current clique of a local search, and the moves that lead on from it."""
