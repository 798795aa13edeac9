"""The portfolio: the local searches that suit a problem, and how they share a thread's slices."""

import functools
import itertools
import math
import pkgutil
from collections.abc import Iterator

from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.local.base import Context, LocalSearch, Seed
from cliquekit.solvers.local.registry import LOCAL_SEARCHES, MIXED_METHODS, Entry
from cliquekit.solvers.params.running import PortfolioParams, Slot
from cliquekit.solvers.problem import Problem

_PARAMS = PortfolioParams()

# The classes are imported now, since a run's clock would count a later import.
CLASSES: dict[Entry, type[LocalSearch]] = {
    entry: pkgutil.resolve_name(f"cliquekit.solvers.local.{entry.class_path}")
    for entry in LOCAL_SEARCHES
}


class Portfolio:
    """The local searches of a run, and the order in which each thread runs them."""

    def __init__(self, problem: Problem, method: str, seed: int | None) -> None:
        self.context = Context(problem)
        self._method, self._seed = method, seed
        self._joined: set[LocalSearch] = set()

    def compute_bound(self) -> float:
        """Return the lowest upper bound that any local search in the portfolio knows."""
        return min(
            (local_search.compute_bound() for local_search in self._joined), default=math.inf
        )

    def yield_searches(self, worker: int) -> Iterator[Search]:
        """Yield, without end, the search that this thread should run in each slice.

        A search is set up, and compiled, only for its first slice.
        """
        seed = Seed(self._seed, spawn_key=(worker,) if worker else ())
        for candidate in self._candidates:
            # Only tabu search gives up weight for size, so with `min_size` no search runs alone.
            is_alone = candidate.runs_alone() and self.context.min_size == 0
            if self._method not in MIXED_METHODS or is_alone:
                yield from itertools.repeat(candidate.start(seed))
        yield from _share_slices(self._start_searches(seed))

    @functools.cached_property
    def _candidates(self) -> list[LocalSearch]:
        """The local searches that the run's method allows, in the registry's order."""
        return [
            search_class(self.context)
            for entry, search_class in CLASSES.items()
            if self._method in (entry.method, *MIXED_METHODS)
        ]

    def _start_searches(self, seed: Seed) -> Iterator[tuple[LocalSearch, Search]]:
        """Start each variant of each search that suits the problem, and yield it with its kind."""
        for candidate in self._candidates:
            if candidate.runs_alone() or candidate.joins_portfolio():
                self._joined.add(candidate)
                for start in candidate.list_variants():
                    yield candidate, start(*seed.spawn(1))


def _share_slices(new_searches: Iterator[tuple[LocalSearch, Search]]) -> Iterator[Search]:
    """Yield the search for each slice: every one once, and then mostly the best-scoring one.

    A search's *score* is a moving average of the heaviest clique of each of its slices.
    """
    searches: list[Search] = []
    scores: list[float] = []
    reserved: list[int] = []
    possible_leaders: list[int] = []
    for index, (kind, search) in enumerate(new_searches):
        yield search
        if kind.has_reserved_share:
            reserved.append(index)
        if kind.may_lead:
            possible_leaders.append(index)
        searches.append(search)
        scores.append(float(search.monitor.counters.slice_peak))
    n_slices = [0] * len(searches)
    cycles = {"any": itertools.cycle(range(len(searches))), "reserved": itertools.cycle(reserved)}
    for slot in _cycle_slots(has_reserved=bool(reserved)):
        if slot == "leader":
            next_index = max(possible_leaders, key=scores.__getitem__)
        else:
            next_index = next(cycles[slot])
        counters = searches[next_index].monitor.counters
        counters.slice_peak = 0
        yield searches[next_index]
        n_slices[next_index] += 1
        # Later slices count for more, since the first are short and start from nothing.
        share = 2 / (min(n_slices[next_index], _PARAMS.score_memory) + 1)
        scores[next_index] += share * (counters.slice_peak - scores[next_index])


def _cycle_slots(*, has_reserved: bool) -> Iterator[Slot]:
    """Return an endless sequence of who gets each slice: "leader", "reserved" or "any"."""
    if not has_reserved:
        return itertools.cycle(_PARAMS.early_slots)
    return itertools.chain(
        _PARAMS.early_slots * _PARAMS.n_early_cycles,
        _PARAMS.middle_slots * _PARAMS.n_middle_cycles,
        itertools.cycle(_PARAMS.late_slots),
    )
