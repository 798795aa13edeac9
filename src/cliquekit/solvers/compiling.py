"""Compiling every kernel ahead of its first use, by running each on a small problem."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.solvers import exact
from cliquekit.solvers.api.solving import solve
from cliquekit.solvers.bounds import colour_graph, compute_colouring_bound
from cliquekit.solvers.conflicts import Conflicts, restrict_to_nodes
from cliquekit.solvers.exact.branch_and_reduce import BranchAndReduce
from cliquekit.solvers.kernels import jit
from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.local.base import Context, Seed
from cliquekit.solvers.local.registry import LOCAL_SEARCHES, Entry
from cliquekit.solvers.packing.best_set import BestSet
from cliquekit.solvers.packing.clique_rows import find_violated_cliques
from cliquekit.solvers.packing.windows import sweep_windows
from cliquekit.solvers.packing.zero_half import find_zero_half_cuts
from cliquekit.solvers.presolve.critical_sets import reduce_by_min_cut
from cliquekit.solvers.presolve.passes import presolve_conflicts
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.running.group_filling import FillingSchedule
from cliquekit.solvers.running.portfolio import CLASSES
from cliquekit.solvers.simplex import Simplex
from cliquekit.solvers.tasks import run_to_end


def compile_kernels(n_jobs: int) -> None:
    """Compile every kernel into the cache on disk, in up to `n_jobs` processes."""
    if not jit.has_writable_cache():
        raise InputError("there is nowhere to store compiled code. Set NUMBA_CACHE_DIR to a folder")
    pool = ProcessPoolExecutor(min(n_jobs, len(WARM_UPS)), get_context("spawn"))
    try:
        for future in [pool.submit(warm_up) for warm_up in WARM_UPS]:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    # Run them again here: two processes that store one kernel at the same moment may lose one of
    # its entries.
    for warm_up in WARM_UPS:
        warm_up()


def _make_ring(n_nodes: int = 8, *, has_edge_weights: bool = False) -> Graph:
    """Return a cycle graph with unit weights."""
    pairs, ones = [(node, (node + 1) % n_nodes) for node in range(n_nodes)], [1] * n_nodes
    return Graph.from_edges(pairs, n_nodes, ones, ones if has_edge_weights else None)


def _run_slice(search: Search) -> None:
    """Run one short slice of a search, which compiles its kernel."""
    counters = search.monitor.counters
    counters.step_limit, counters.work_left = 1000, 100_000
    search.run_slice()


def _warm_up_reductions() -> None:
    """Compile the kernels of the reductions and the minimum cut, by a tiny run of each."""
    conflicts = Conflicts.from_graph(_make_ring().complement())
    run_to_end(reduce_by_min_cut(restrict_to_nodes(conflicts, conflicts.weight > 0), lambda: False))
    reduced = run_to_end(presolve_conflicts(conflicts))
    reduced.lift(reduced.rest.find_greedy_set())


def _warm_up_packing() -> None:
    """Compile the kernels of the packing solver and of set packing, by a tiny run of each."""
    conflicts = Conflicts.from_graph(_make_ring().complement())
    cover = run_to_end(find_violated_cliques(conflicts, np.ones(conflicts.n_nodes)))
    assert cover is not None
    run_to_end(
        find_zero_half_cuts(cover, np.full(conflicts.n_nodes, 0.5), np.random.default_rng(0))
    )
    best_set = BestSet(conflicts, conflicts.find_greedy_set(), np.inf)
    next(sweep_windows(best_set, lambda *_: (yield 0)))
    solve(Graph.from_sets([(node, node + 1) for node in range(200)]), time_limit=None)


def _warm_up_branch_and_bound() -> None:
    """Compile the colouring bound, and branch and bound with and without limits on size."""
    graph = _make_ring(has_edge_weights=True)
    compute_colouring_bound(graph, colours := colour_graph(graph), 2, 3)
    for is_sized in (False, True):
        _run_slice(exact.BranchAndBound(graph, colours, 1, is_sized=is_sized).searches[0])


def _warm_up_listing() -> None:
    """Compile the kernel that lists maximal cliques."""
    exact.Lister(_make_ring(), 0).list_next_batch(0.0)


def _warm_up_branch_and_reduce() -> None:
    """Compile the kernel of branch and reduce."""
    _run_slice(BranchAndReduce(Conflicts.from_graph(_make_ring().complement())).search)


def _warm_up_filling() -> None:
    """Compile the kernels of the group filling search."""
    graph = _make_ring().complement()
    _run_slice(
        FillingSchedule(Problem(graph, 8, np.sort, 0), 1, 0).choose_next_searches(0, None)[0]
    )


def _warm_up_local_search(entry: Entry) -> None:
    """Compile one local search, by running a slice on each kind of small graph that it accepts."""
    rows, groups, nodes = np.eye(4) + 1, [0, 0, 1, 1], np.arange(60)
    for graph in (
        _make_ring().complement(),
        _make_ring(400).complement(),
        Graph.from_adjacency(nodes[:, None] % 2 != nodes % 2, node_weight=1 + nodes),
        Graph.from_features(rows, groups),
        Graph.from_features(rows.astype(np.float32), groups),
    ):
        context = Context(Problem(graph, graph.n_nodes, np.sort, 0))
        context.weight_to_beat = graph.node_weight.sum() / 2
        candidate = CLASSES[entry](context)
        if entry.method or candidate.runs_alone() or candidate.joins_portfolio():
            _run_slice(candidate.start(Seed(0)))


def _warm_up_small() -> None:
    """Compile the plain branch and bound for small graphs, and both of the simplex's kernels."""
    solve(_make_ring())
    for use_smo in (False, True):
        ones, groups = np.ones(2), np.zeros(2, np.int64)
        Simplex(lambda _: np.ones(2), ones, groups, use_smo=use_smo, cache_bytes=0).advance(0)


# The slowest come first, so that the processes end together.
WARM_UPS: tuple[Callable[[], None], ...] = (
    _warm_up_branch_and_bound,
    _warm_up_reductions,
    _warm_up_packing,
    _warm_up_listing,
    _warm_up_branch_and_reduce,
    _warm_up_filling,
    *(partial(_warm_up_local_search, entry) for entry in LOCAL_SEARCHES),
    _warm_up_small,
)
