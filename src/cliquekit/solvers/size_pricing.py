"""Meeting a limit on size by putting a price on each chosen node.

Reductions, linear programs and annealing know no limit on size. But once every weight is lowered
by the right *price*, the best set has the wanted size by itself. So each round solves a problem
with no limit, and corrects the price. This is a Lagrangian relaxation: each round gives a bound.
"""

import copy
import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cliquekit.graph import Graph
from cliquekit.graph.graph import has_integer_weights, select_nodes, with_listed_conflicts
from cliquekit.graph.weights import MAX_EXACT_TOTAL, add_up
from cliquekit.solvers import exact
from cliquekit.solvers.conflicts import Conflicts, split
from cliquekit.solvers.greedy import extend_clique, sort_by_weight
from cliquekit.solvers.incumbent import FLOAT_DRIFT, Progress
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params import PricingParams
from cliquekit.solvers.problem import NO_NODES, Problem
from cliquekit.solvers.result import Result, StopReason

_PARAMS = PricingParams()

# Runs a search until its end, or until the function says that so many slices are enough.
Solver = Callable[[Progress, Callable[[int], bool]], Result]


class Round(NamedTuple):
    price: float
    clique: Integers  # the best at that price, whatever its size
    bound: float  # on the cliques of an allowed size
    is_proved: bool  # that no clique is better at that price


class SizePricing:
    """For a complement or a family of sets."""

    def __init__(self, progress: Progress, solve: Solver) -> None:
        self._progress, self._problem, self._solve = progress, progress.problem, solve
        self._graph = graph = progress.problem.graph
        self._heaviest_first = sort_by_weight(graph, np.arange(graph.n_nodes))
        self._weights = graph.node_weight[self._heaviest_first]
        self._cheap: Round | None = None  # the last round whose clique was too large
        self._dear: Round | None = None  # and too small
        self._reason: StopReason | None = None

    def run(self) -> StopReason | None:
        """Return why the run is over; or else leave a smaller problem for branch and bound."""
        problem = self._problem
        n_counted = max(np.count_nonzero(self._weights > 0), problem.min_size)
        self._report(NO_NODES, add_up(self._weights[: min(n_counted, problem.max_size)]))
        max_slices = _PARAMS.first_slices + self._graph.n_nodes / _PARAMS.nodes_per_slice
        price: float = 0
        rounds: list[Round] = []
        for n_rounds in itertools.count(1):
            if self._reason:
                return self._reason
            rounds.append(latest := self._solve_at(price, max_slices))
            price = self._correct_price(latest) if n_rounds < _PARAMS.max_prices else price
            if self._cheap and self._dear and not self._reason:
                self._report(self._mix(self._dear.clique, self._cheap.clique), math.inf)
            if not latest.is_proved:
                max_slices *= _PARAMS.growth if price != latest.price else _PARAMS.settled_growth
            elif price == latest.price:
                break
        return self._reason or self._narrow(min(rounds, key=lambda each: each.bound))

    def _solve_at(self, price: float, max_slices: float) -> Round:
        progress, problem, n_steps = self._progress, self._problem, self._progress.n_steps
        kept = np.flatnonzero(self._graph.node_weight > price)
        part = select_nodes(self._graph, kept)
        graph = Graph(part.labels, part.edges, part.node_weight - price)
        refund = price * (problem.max_size if price > 0 else problem.min_size)
        # Subtracting a refund cancels digits, so the tolerance of a proof would count for more.
        padding = FLOAT_DRIFT if price < 0 and not has_integer_weights(graph) else 0

        def report(so_far: Result) -> bool:
            progress.n_steps = n_steps + so_far.steps
            self._report(kept[free.incumbent.indices], so_far.upper_bound * (1 + padding) + refund)
            return self._reason is not None

        def is_enough(n_slices: int) -> bool:
            """Go on for as long as another price could do no better."""
            is_fine = price == 0 and problem.fits(free.incumbent.indices)
            return n_slices >= max_slices and not is_fine and self._weights[0] > self._weights[-1]

        limits = replace(progress.limits, steps=progress.limits.steps - n_steps, target=math.inf)
        free = Progress(graph, limits, report)
        free.clock = copy.copy(progress.clock)
        initial = np.flatnonzero(np.isin(kept, progress.problem.initial))
        free.begin(Problem(graph, graph.n_nodes, np.sort, 0, initial))
        report(result := self._solve(free, is_enough))
        if result.stopped_by == "stalled" and not is_enough(free.n_slices):
            self._reason = self._reason or "stalled"
        bound = result.upper_bound * (1 + padding) + refund
        return Round(price, kept[free.incumbent.indices], bound, result.optimal)

    def _report(self, clique: Integers, bound: float) -> None:
        """Cut or extend a clique to an allowed size, offer it, and see whether the run is over."""
        progress, problem = self._progress, self._problem
        trimmed = sort_by_weight(self._graph, clique)[: problem.max_size]
        sizes = problem.min_size, problem.max_size
        repaired = extend_clique(self._graph, trimmed, self._heaviest_first, *sizes)
        if has_improved := progress.offer(repaired):
            progress.problem = problem._replace(initial=repaired)
        progress.tighten(-math.inf if self._is_too_light(bound) else bound)
        self._reason = progress.stop_reason(has_improved=has_improved, has_stalled=False)

    def _is_too_light(self, bound: float) -> bool:
        """Whether no clique of `min_size` can weigh as little as that."""
        min_size, rising = self._problem.min_size, self._weights[::-1]
        lightest = add_up(rising[: max(min_size, np.count_nonzero(rising < 0))])
        return min_size > len(rising) or bound < lightest - FLOAT_DRIFT * abs(lightest)

    def _correct_price(self, latest: Round) -> float:
        """Return the next price. It stays the same once no better one can be found."""
        problem, price, size = self._problem, latest.price, len(latest.clique)
        if size > (problem.max_size if price >= 0 else problem.min_size):
            self._cheap = latest
        elif size < (problem.max_size if price > 0 else problem.min_size):
            self._dear = latest
        else:
            return price
        cheap, dear, is_whole = self._cheap, self._dear, has_integer_weights(self._graph)
        if cheap and dear:
            span = dear.price - cheap.price
            if span <= (1 if is_whole else _PARAMS.precision * abs(price)):
                return price
            wanted = problem.max_size if dear.price > 0 else problem.min_size
            share = (len(cheap.clique) - wanted) / (len(cheap.clique) - len(dear.clique))
            step = span * min(max(share, _PARAMS.least_step), 1 - _PARAMS.least_step)
            return cheap.price + (min(max(round(step), 1), span - 1) if is_whole else step)
        if cheap:  # charge what the heaviest node weighs for which there was no room
            node = sort_by_weight(self._graph, latest.clique)[problem.max_size]
            return max(self._graph.node_weight[node].item(), price)
        scale = np.abs(self._weights).max().item() or 1
        lower: float = 2 * price - (-(-scale // 4) if is_whole else scale / 4)
        is_exact = (scale - lower) * len(self._weights) < (MAX_EXACT_TOTAL if is_whole else 1e300)
        return lower if is_exact and lower > -_PARAMS.max_bonus * scale else price

    def _mix(self, small: Integers, large: Integers) -> Integers:
        """Make a clique of a size between two others, for where no price gives that size.

        They differ in regions that do not touch. Those that gain most for each extra node change.
        """
        differing = np.setxor1d(small, large)
        conflicts = Conflicts.of(with_listed_conflicts(select_nodes(self._graph, differing)))
        sign = np.where(np.isin(differing, large), 1.0, -1.0)
        regions, starts, places = split(conflicts.lists, sign * conflicts.weight, sign != 0)
        gain, growth = (np.add.reduceat(v, starts[:-1]) for v in (regions.weight, sign[places]))
        order = np.flatnonzero(growth > 0)
        order = order[(-gain[order] / growth[order]).argsort(kind="stable")]
        sizes, problem = len(small) + growth[order].cumsum(), self._problem
        is_needed = sizes - growth[order] < problem.min_size
        is_changed = np.zeros(len(gain), bool)
        is_changed[order] = is_needed | ((gain[order] > 0) & (sizes <= problem.max_size))
        return np.setxor1d(small, differing[places[is_changed.repeat(np.diff(starts))]])

    def _narrow(self, best: Round) -> StopReason | None:
        """Drop the nodes that lose more at this price than the bound leaves to spare."""
        progress = self._progress
        spare = best.bound - progress.weight_to_beat() + FLOAT_DRIFT * abs(best.bound)
        progress.begin(progress.problem.keep_nodes(best.price - self._graph.node_weight <= spare))
        is_in_reach = exact.is_within_reach(progress.problem.graph)
        return "stalled" if progress.problem.is_sized and not is_in_reach else None
