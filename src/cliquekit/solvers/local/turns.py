"""Sharing a thread's slices among local searches, by how well each has been doing."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from cliquekit.solvers.kernels.monitor import Search

_MEMORY = 60  # slices
# The "leader" is the search whose recent slices reached the heaviest cliques. "Next" goes round,
# so no search is ever given up.
_TURNS = ("leader", "leader", "leader", "next")
# Easy graphs end sooner without long shots, and in a long run little else can still help.
_MIDDLE_TURNS = ("long shot", "leader", "long shot", "leader", "next")
_LATE_TURNS = ("long shot", "leader", "long shot", "long shot", "next")
_N_EARLY_CYCLES, _N_MIDDLE_CYCLES = 12, 80


class Entrant(NamedTuple):
    search: Search
    is_long_shot: bool = False  # it seldom leads, until it wins
    may_lead: bool = True


def take_turns(entrants: Iterator[Entrant]) -> Iterator[Search]:
    """Yield the search for each slice: every one once, and then by turns."""
    searches: list[Search] = []
    merits: list[float] = []
    long_shots: list[int] = []
    contenders: list[int] = []
    for search, is_long_shot, may_lead in entrants:
        yield search
        if is_long_shot:
            long_shots.append(len(searches))
        if may_lead:
            contenders.append(len(searches))
        searches.append(search)
        merits.append(float(search.monitor.counters.slice_peak))
    n_slices = [0] * len(searches)
    rounds = {
        "next": itertools.cycle(range(len(searches))),
        "long shot": itertools.cycle(long_shots),
    }
    opening = _TURNS * _N_EARLY_CYCLES + _MIDDLE_TURNS * _N_MIDDLE_CYCLES if long_shots else ()
    for turn in itertools.chain(opening, itertools.cycle(_LATE_TURNS if long_shots else _TURNS)):
        chosen = max(contenders, key=merits.__getitem__) if turn == "leader" else next(rounds[turn])
        counters = searches[chosen].monitor.counters
        counters.slice_peak = 0
        yield searches[chosen]
        n_slices[chosen] += 1
        # Later slices count for more, since the first are short and start from nothing.
        share = 2 / (min(n_slices[chosen], _MEMORY) + 1)
        merits[chosen] += share * (counters.slice_peak - merits[chosen])
