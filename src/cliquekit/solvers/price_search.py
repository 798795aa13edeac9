"""Finding the price on each chosen node at which the best clique has an allowed size."""

from typing import NamedTuple

import numpy as np

from cliquekit.graph.graph import has_integer_weights
from cliquekit.graph.weights import MAX_EXACT_TOTAL
from cliquekit.solvers.greedy import sort_by_weight
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params import PricingParams
from cliquekit.solvers.problem import Problem

_PARAMS = PricingParams()


class Trial(NamedTuple):
    price: float
    clique: Integers
    is_greedy: bool = False  # so the best clique at that price may have another size


class PriceSearch:
    """Integer weights get whole prices, and so stay exact."""

    def __init__(self, problem: Problem) -> None:
        self.cheap: Trial | None = None  # the last trial whose clique was too large
        self.dear: Trial | None = None  # and too small
        self._problem, self._is_whole = problem, has_integer_weights(problem.graph)

    def guess(self, greedy: Integers) -> float:
        """Return the first price."""
        if len(greedy) <= self._problem.max_size:
            return 0
        self.cheap = Trial(0, greedy, is_greedy=True)
        return self._raise_price(self.cheap)

    def correct(self, price: float, clique: Integers) -> float:
        """Return the next price. It stays the same once no better one can be found."""
        problem, was_dear = self._problem, self.dear is not None
        if len(clique) > (problem.max_size if price >= 0 else problem.min_size):
            self.cheap = Trial(price, clique)
        elif len(clique) < (problem.max_size if price > 0 else problem.min_size):
            self.dear = Trial(price, clique)
        else:
            return price
        if self.cheap is None:
            return self._lower_price(price)
        if self.dear is None:
            return self._raise_price(self.cheap)
        span = self.dear.price - self.cheap.price
        is_settled = span <= (1 if self._is_whole else _PARAMS.precision * abs(price))
        if self.cheap.is_greedy and (is_settled or was_dear):
            self.cheap = None
            return 0
        return price if is_settled else self._interpolate(self.cheap, self.dear)

    def _raise_price(self, cheap: Trial) -> float:
        """Charge the weight of the heaviest node for which there was no room."""
        graph = self._problem.graph
        node = sort_by_weight(graph, cheap.clique)[self._problem.max_size]
        return max(graph.node_weight.item(node), cheap.price)

    def _lower_price(self, price: float) -> float:
        """Go further below 0, unless that would drown the weights or make their sum inexact."""
        weight = self._problem.graph.node_weight
        scale = np.abs(weight).max().item() or 1
        lower: float = 2 * price + (-scale // 4 if self._is_whole else -scale / 4)
        is_exact = (scale - lower) * len(weight) < (MAX_EXACT_TOTAL if self._is_whole else 1e300)
        return lower if is_exact and lower > -_PARAMS.max_bonus * scale else price

    def _interpolate(self, cheap: Trial, dear: Trial) -> float:
        wanted = self._problem.max_size if dear.price > 0 else self._problem.min_size
        share = (len(cheap.clique) - wanted) / (len(cheap.clique) - len(dear.clique))
        span = dear.price - cheap.price
        step = span * min(max(share, _PARAMS.least_step), 1 - _PARAMS.least_step)
        return cheap.price + (min(max(round(step), 1), span - 1) if self._is_whole else step)
