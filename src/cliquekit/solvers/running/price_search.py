"""Searching for the price per chosen node at which the best clique has an allowed size."""

from typing import NamedTuple

import numpy as np

from cliquekit.graph.graph import has_integer_weights
from cliquekit.graph.weights import MAX_EXACT_TOTAL
from cliquekit.solvers.greedy import sort_by_weight
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params.running import PricingParams
from cliquekit.solvers.problem import Problem

_PARAMS = PricingParams()


class Trial(NamedTuple):
    """A price, and the best clique that was found at it."""

    price: float
    clique: Integers
    is_greedy: bool = False  # if so, the best clique at that price may have another size


class PriceSearch:
    """Brackets the right price between one that is too low and one that is too high.

    Integer weights get whole prices, and so stay exact.
    """

    def __init__(self, problem: Problem) -> None:
        self.too_low: Trial | None = None  # the last trial whose clique was too large
        self.too_high: Trial | None = None  # the last whose clique was too small
        self._problem, self._is_whole = problem, has_integer_weights(problem.graph)

    def guess_first_price(self, greedy: Integers) -> float:
        """Return the first price to try: 0, unless this greedy clique exceeds `max_size`."""
        if len(greedy) <= self._problem.max_size:
            return 0
        self.too_low = Trial(0, greedy, is_greedy=True)
        return self._raise_price(self.too_low)

    def choose_next_price(self, price: float, clique: Integers) -> float:
        """Return the next price to try, given the best clique at `price`.

        It is `price` again once no better one can be found.
        """
        problem, had_too_high = self._problem, self.too_high is not None
        if len(clique) > (problem.max_size if price >= 0 else problem.min_size):
            self.too_low = Trial(price, clique)
        elif len(clique) < (problem.max_size if price > 0 else problem.min_size):
            self.too_high = Trial(price, clique)
        else:
            return price
        if self.too_low is None:
            return self._lower_price(price)
        if self.too_high is None:
            return self._raise_price(self.too_low)
        span = self.too_high.price - self.too_low.price
        is_settled = span <= (1 if self._is_whole else _PARAMS.precision * abs(price))
        if self.too_low.is_greedy and (is_settled or had_too_high):
            self.too_low = None
            return 0
        return price if is_settled else self._interpolate_price(self.too_low, self.too_high)

    def _raise_price(self, too_low: Trial) -> float:
        """Return a higher price: the weight of the heaviest node that `max_size` leaves out."""
        graph = self._problem.graph
        node = sort_by_weight(graph, too_low.clique)[self._problem.max_size]
        return max(graph.node_weight.item(node), too_low.price)

    def _lower_price(self, price: float) -> float:
        """Return a price further below 0, which rewards larger cliques.

        Return `price` itself if a lower one would swamp the weights or make their sum inexact.
        """
        weight = self._problem.graph.node_weight
        scale = np.abs(weight).max().item() or 1
        new_price: float = 2 * price + (-scale // 4 if self._is_whole else -scale / 4)
        is_exact = (scale - new_price) * len(weight) < (
            MAX_EXACT_TOTAL if self._is_whole else 1e300
        )
        return new_price if is_exact and new_price > -_PARAMS.max_bonus * scale else price

    def _interpolate_price(self, too_low: Trial, too_high: Trial) -> float:
        """Return a price between those of two trials, interpolated linearly to the wanted size."""
        wanted_size = self._problem.max_size if too_high.price > 0 else self._problem.min_size
        share = (len(too_low.clique) - wanted_size) / (len(too_low.clique) - len(too_high.clique))
        span = too_high.price - too_low.price
        step = span * min(max(share, _PARAMS.min_step), 1 - _PARAMS.min_step)
        return too_low.price + (min(max(round(step), 1), span - 1) if self._is_whole else step)
