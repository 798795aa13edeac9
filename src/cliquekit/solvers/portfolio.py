"""Sharing a thread's slices among local searches, by how well each has been doing."""

import itertools
from collections.abc import Callable, Iterator

from cliquekit.solvers.ledger import Search

_MEMORY = 30  # slices
# Planted cliques hide where the weights look poor, so no search is ever given up, least of all
# the first, which is the most varied.
_TURNS = ("leader", "next", "leader", "first", "leader", "next")


def take_turns(starts: list[Callable[[], Search]]) -> Iterator[Search]:
    """Yield the search for each slice. Each is set up, and compiled, when its first turn comes."""
    searches: list[Search] = []
    merits, n_slices = [0.0] * len(starts), [0] * len(starts)
    rotation = itertools.cycle(range(len(starts)))
    for turn in itertools.chain(["next"] * len(starts), itertools.cycle(_TURNS)):
        chosen = (
            next(rotation)
            if turn == "next"
            else 0
            if turn == "first"
            else merits.index(max(merits))
        )
        if chosen == len(searches):
            searches.append(starts[chosen]())
        tally = searches[chosen].ledger.tally
        tally.slice_peak = 0
        yield searches[chosen]
        n_slices[chosen] += 1
        merits[chosen] += (tally.slice_peak - merits[chosen]) / min(n_slices[chosen], _MEMORY)
