"""Meeting a limit on size by putting a price on each chosen node.

Reductions, linear programs and annealing know no limit on size. But once every weight is lowered
by the right *price*, the best set has the wanted size by itself. So each round solves a problem
with no limit, and corrects the price. This is a Lagrangian relaxation: each round gives a bound.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cliquekit.graph import Graph, SetFamily
from cliquekit.graph.graph import convert_sets_to_complement, has_integer_weights, select_nodes
from cliquekit.graph.weights import sum_exactly
from cliquekit.solvers import exact
from cliquekit.solvers.conflicts import Conflicts, split_components
from cliquekit.solvers.greedy import extend_clique, rank_nodes, sort_by_weight
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params.running import PricingParams
from cliquekit.solvers.problem import NO_NODES, Problem
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.running.incumbent import FLOAT_DRIFT, Progress
from cliquekit.solvers.running.price_search import PriceSearch

_PARAMS = PricingParams()


class Effort(NamedTuple):
    """Limits on how hard a driver tries in one round, within the run's own limits."""

    # Says from the slices so far whether to stop.
    is_enough: Callable[[int], bool] = lambda _: False
    is_quick: bool = False  # skip reductions and proofs, as if time were short


class Round(NamedTuple):
    """The outcome of solving the problem at one price."""

    price: float
    clique: Integers  # the best clique at that price, whatever its size
    bound: float  # an upper bound on the cliques of an allowed size
    is_proved: bool  # whether no clique is better at that price


class SizePricing:
    """Meets a limit on size by Lagrangian pricing, for a complement or a family of sets."""

    def __init__(self, progress: Progress, solve: Callable[[Progress, Effort], Result]) -> None:
        self._progress, self._problem, self._solve = progress, progress.problem, solve
        self._graph = graph = progress.problem.graph
        self._heaviest_first = sort_by_weight(graph, np.arange(graph.n_nodes))
        self._weights = graph.node_weight[self._heaviest_first]
        self._price_search = PriceSearch(self._problem)
        self._reason: StopReason | None = None

    def run(self) -> StopReason | None:
        """Solve at one price after another, and return the reason to stop.

        Return None instead if the price has settled without a proof. `progress` then has a smaller
        problem, for branch and bound.
        """
        problem, n_nodes = self._problem, self._graph.n_nodes
        greedy = extend_clique(self._graph, NO_NODES, rank_nodes(self._graph), 0, n_nodes)
        n_counted = max(np.count_nonzero(self._weights > 0), problem.min_size)
        self._offer_repaired(greedy, sum_exactly(self._weights[: min(n_counted, problem.max_size)]))
        self._offer_repaired(NO_NODES, math.inf)
        price = self._price_search.guess_first_price(greedy)
        is_large, length_factor = n_nodes > _PARAMS.max_small_nodes, 1.0
        is_quick = is_large and len(greedy) > _PARAMS.min_binding_share * problem.max_size
        rounds: list[Round] = []
        while not self._reason:
            n_slices = _PARAMS.first_slices + (0 if is_quick else n_nodes / _PARAMS.nodes_per_slice)
            rounds.append(
                latest := self._solve_at_price(price, length_factor * n_slices, is_quick=is_quick)
            )
            if len(rounds) < _PARAMS.max_prices:
                price = self._price_search.choose_next_price(price, latest.clique)
            too_low, too_high = self._price_search.too_low, self._price_search.too_high
            if too_low and too_high and not self._reason:
                self._offer_repaired(self._mix_cliques(too_high.clique, too_low.clique), math.inf)
            if not latest.is_proved:
                length_factor *= _PARAMS.growth if price != latest.price else _PARAMS.settled_growth
            elif price == latest.price:
                break
            # A large graph with no structure is better off without reductions and linear programs.
            is_quick = is_large and not (is_quick or latest.is_proved)
        return self._reason or self._drop_hopeless_nodes(
            min(rounds, key=lambda round_: round_.bound)
        )

    def _solve_at_price(self, price: float, max_slices: float, *, is_quick: bool) -> Round:
        """Solve the problem with every weight lowered by `price` and no size limit, for one round.

        Its cliques and bounds are passed on to the run as they come.
        """
        progress, problem, n_steps = self._progress, self._problem, self._progress.n_steps
        kept = np.flatnonzero(self._graph.node_weight > price)
        part = select_nodes(self._graph, kept)
        graph = Graph(part.labels, part.edges, part.node_weight - price)
        refund = price * (problem.max_size if price > 0 else problem.min_size)
        # Subtracting a refund cancels digits, so the tolerance of a proof would count for more.
        padding = FLOAT_DRIFT if price < 0 and not has_integer_weights(graph) else 0

        def report(partial_result: Result) -> bool:
            """Pass the round's clique and bound on to the run, and return whether that is over."""
            progress.n_steps = n_steps + partial_result.steps
            self._offer_repaired(
                kept[priced_progress.incumbent.indices],
                partial_result.upper_bound * (1 + padding) + refund,
            )
            return self._reason is not None

        def is_enough(n_slices: int) -> bool:
            """Return whether the round should end after this many slices.

            A full round goes on past `max_slices` for as long as another price could do no better.
            """
            is_right = price == 0 and problem.has_allowed_size(priced_progress.incumbent.indices)
            is_right |= self._weights[0] == self._weights[-1]
            return n_slices >= max_slices and (is_quick or not is_right)

        limits = replace(progress.limits, steps=progress.limits.steps - n_steps, target=math.inf)
        priced_progress = Progress(graph, limits, report)
        priced_progress.clock = copy.copy(progress.clock)
        initial = np.flatnonzero(np.isin(kept, progress.problem.initial))
        priced_progress.begin_problem(Problem(graph, graph.n_nodes, np.sort, 0, initial))
        report(result := self._solve(priced_progress, Effort(is_enough, is_quick)))
        if result.stopped_by == "stalled" and not (is_quick or is_enough(priced_progress.n_slices)):
            self._reason = self._reason or "stalled"
        bound = result.upper_bound * (1 + padding) + refund
        return Round(price, kept[priced_progress.incumbent.indices], bound, result.optimal)

    def _offer_repaired(self, clique: Integers, bound: float) -> None:
        """Cut or extend a clique to an allowed size, and offer it and `bound` to the run.

        Also note the reason to stop, if there is one now.
        """
        progress, problem = self._progress, self._problem
        if len(clique) >= problem.max_size:
            repaired_clique = sort_by_weight(self._graph, clique)[: problem.max_size]
        else:
            sizes = problem.min_size, problem.max_size
            repaired_clique = extend_clique(self._graph, clique, self._heaviest_first, *sizes)
        if has_improved := progress.offer_clique(repaired_clique):
            progress.problem = problem._replace(initial=repaired_clique)
        progress.tighten_bound(-math.inf if self._proves_infeasible(bound) else bound)
        self._reason = progress.find_stop_reason(has_improved=has_improved, has_stalled=False)

    def _proves_infeasible(self, bound: float) -> bool:
        """Return whether there can be no clique of `min_size` nodes, given this upper bound.

        That is so if the graph has too few nodes, or even its lightest ones weigh more than
        `bound`.
        """
        min_size, rising_weights = self._problem.min_size, self._weights[::-1]
        lightest = sum_exactly(
            rising_weights[: max(min_size, np.count_nonzero(rising_weights < 0))]
        )
        return min_size > len(rising_weights) or bound < lightest - FLOAT_DRIFT * abs(lightest)

    def _mix_cliques(self, small: Integers, large: Integers) -> Integers:
        """Return a clique of a size between two others, for when no price gives the wanted size.

        The two differ in regions that do not touch. Starting from `small`, the regions that gain
        most for each extra node switch to `large`.
        """
        differing = np.setxor1d(small, large)
        conflicts = Conflicts.from_graph(
            convert_sets_to_complement(select_nodes(self._graph, differing))
        )
        sign = np.where(np.isin(differing, large), 1.0, -1.0)
        regions, starts, indices = split_components(
            conflicts.lists, sign * conflicts.weight, sign != 0
        )
        gain, growth = (np.add.reduceat(v, starts[:-1]) for v in (regions.weight, sign[indices]))
        order = np.flatnonzero(growth > 0)
        order = order[(-gain[order] / growth[order]).argsort(kind="stable")]
        sizes, problem = len(small) + growth[order].cumsum(), self._problem
        is_needed = sizes - growth[order] < problem.min_size
        is_changed = np.zeros(len(gain), bool)
        is_changed[order] = is_needed | ((gain[order] > 0) & (sizes <= problem.max_size))
        return np.setxor1d(small, differing[indices[is_changed.repeat(np.diff(starts))]])

    def _drop_hopeless_nodes(self, best: Round) -> StopReason | None:
        """Drop the nodes that the best round's price and bound rule out of any better clique.

        Return "stalled" if too many sets are left for branch and bound, and otherwise None.
        """
        progress = self._progress
        spare = best.bound - progress.get_weight_to_beat() + FLOAT_DRIFT * abs(best.bound)
        progress.begin_problem(
            progress.problem.keep_nodes(best.price - self._graph.node_weight <= spare)
        )
        graph = progress.problem.graph
        is_unlistable = isinstance(graph.edges, SetFamily) and not exact.can_list_edges(graph)
        return "stalled" if progress.problem.is_sized and is_unlistable else None
