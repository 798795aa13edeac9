import pkgutil

import pytest

import cliquekit as ck
from cliquekit.solvers import METHODS, local
from cliquekit.solvers.kernels.monitor import Search, new_monitor
from cliquekit.solvers.local.base import LocalSearch
from cliquekit.solvers.local.registry import LOCAL_SEARCHES, Entry
from cliquekit.solvers.running import portfolio

from helpers import random_problem


def test_every_local_search_is_registered():
    modules = {module.name for module in pkgutil.iter_modules(local.__path__)}
    registered = {entry.class_path.partition(":")[0] for entry in LOCAL_SEARCHES}
    assert modules - registered == {"base", "neighbourhoods", "registry"}


def test_methods_keep_their_order():
    assert METHODS[:5] == ("auto", "exact", "tabu", "lsmwc", "dynamics")


@pytest.mark.parametrize("suits", [False, True])
def test_a_new_local_search_gets_slices_where_it_suits(suits, monkeypatch):
    slices = []

    class Idle(LocalSearch):
        def joins_portfolio(self):
            return suits

        def start(self, seed):
            return Search(new_monitor(0), lambda: slices.append(seed), 0)

    monkeypatch.setitem(portfolio.CLASSES, Entry("idle:Idle"), Idle)
    ck.solve(random_problem(300, 0.85).graph(), max_steps=200_000, time_limit=None)
    assert bool(slices) == suits


@pytest.mark.parametrize("density", [0.4, 0.85, 0.95, 0.995])
@pytest.mark.parametrize(
    "weights", [{"nodes": (1, 1)}, {"nodes": (-9, 99)}, {"nodes": (-9, 9), "edges": (-9, 9)}]
)
def test_every_mix_of_searches_returns_true_cliques(density, weights):
    problem = random_problem(220, density, **weights)
    for max_size in (None, 0, 5):
        result = ck.solve(problem.graph(), max_steps=100_000, max_size=max_size, time_limit=0.5)
        assert result.weight == problem.weigh(result.nodes) <= result.upper_bound
        assert max_size is None or len(result.nodes) <= max_size
