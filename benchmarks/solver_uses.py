"""The engine in the uses that the table of best-known values does not cover. One thread.

python solver_uses.py [SECTION...]      needs: pip install igraph chils
"""

import functools
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np

import cliquekit as ck

from common import print_header, print_row, timed
from graph_sets import graph_of, rows, shuffled
from structured_graphs import generate

sys.path.append(str(Path(__file__).parents[1] / "examples"))

DISCS_SCRIPT = """
import cliquekit as ck
from structured_graphs import generate
weight, pairs = generate("discs", 10_000, 1)
assert ck.solve(ck.Graph.from_edges(pairs, node_weight=weight).complement()).optimal
"""
BARE_SCRIPT = """
import numba, numpy
@numba.njit(cache=True)
def first(values): return values[0]
first(numpy.ones(1))
"""
TINY_SCRIPT = (
    "import cliquekit as ck; ck.solve(ck.Graph.from_edges([(v, (v + 1) % 5) for v in range(5)]))"
)
HARD_SCRIPT = """
import cliquekit as ck, numpy
pairs = numpy.random.default_rng(0).integers(300, size=(4000, 2))
ck.solve(ck.Graph.from_edges(pairs).complement(), time_limit=0.2)
"""


def network(node_weight, pairs):
    graph = nx.Graph(pairs.tolist())
    graph.add_nodes_from((node, {"weight": w}) for node, w in enumerate(node_weight.tolist()))
    return graph


def beside_networkx():
    print_header("Graph", "networkx, s", "max_weight_clique, s", "Ratio")
    for row in rows(
        r"/(brock200_[34]|keller4|p_hat300-2|p_hat500-1|sanr200_0.7)\.clq\.b.* (unit|node)"
    ):
        graph = network(*shuffled(row)[:2])
        (_, expected), theirs = timed(nx.max_weight_clique, graph)
        ck.max_weight_clique(graph)  # compiles
        (_, weight), ours = timed(ck.max_weight_clique, graph)
        assert weight == expected
        print_row(
            f"{row.name}, {row.weights}", f"{theirs:.2f}", f"{ours:.4f}", round(theirs / ours)
        )


def small_graphs():
    """From an array of edges to the size of the largest clique: igraph's takes no weights."""
    import igraph

    solvers = {
        "cliquekit": lambda pairs: ck.solve(ck.Graph.from_edges(pairs, 50)).weight,
        "igraph": lambda pairs: len(igraph.Graph(50, pairs).largest_cliques()[0]),
        "networkx": lambda pairs: nx.max_weight_clique(nx.Graph(pairs.tolist()), None)[1],
    }
    print_header("50 nodes, density", "cliquekit, µs", "igraph's time over that", "networkx's")
    for density in (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9):
        rng = np.random.default_rng(0)
        graphs = [np.argwhere(np.triu(rng.random((50, 50)) < density, 1)) for _ in range(100)]
        solvers["cliquekit"](graphs[0])  # compiles
        runs = [[timed(list, map(solve, graphs)) for solve in solvers.values()] for _ in range(3)]
        assert all(sizes == runs[0][0][0] for sizes, _ in runs[0])
        ours, *theirs = np.median([[seconds for _, seconds in run] for run in runs], axis=0)
        print_row(str(density), round(1e4 * ours), *(seconds / ours for seconds in theirs))


def point_matches():
    import igraph
    from point_matching import agreement, matches

    def ours(matrix):
        return ck.solve(ck.Graph.from_adjacency(matrix)).weight

    def theirs(matrix):
        return len(igraph.Graph(edges=np.argwhere(np.triu(matrix, 1))).largest_cliques()[0])

    matrices = [agreement(*matches(seed=seed)[:2]) for seed in range(20)]
    ours(matrices[0])
    (found, fast), (expected, slow) = (timed(list, map(f, matrices)) for f in (ours, theirs))
    assert found == expected
    print_header("20 sets of 1,000 matches", "igraph, ms each", "cliquekit", "Ratio")
    print_row("95% wrong", 50 * slow, 50 * fast, slow / fast)


def listing():
    import igraph

    rng, graphs = np.random.default_rng(0), {}
    for n_nodes, density in ((100, 0.7), (300, 0.4), (2000, 0.08)):
        pairs = np.argwhere(np.triu(rng.random((n_nodes, n_nodes)) < density, 1))
        graphs[f"Random: {n_nodes:,} nodes, density {density}"] = n_nodes, pairs
    graphs["Power law: 100,000 nodes"] = 100_000, power_law_edges(100_000)
    next(ck.maximal_cliques(ck.Graph.from_edges([(0, 1)])))  # compiles
    print_header("Graph", "Maximal cliques", "igraph, s", "Iterating, s", "Ratio", "To a list")
    for name, (n_nodes, pairs) in graphs.items():
        ours, theirs = ck.Graph.from_edges(pairs, n_nodes), igraph.Graph(n_nodes, pairs).simplify()
        count, slow = timed(lambda graph: len(graph.maximal_cliques()), theirs)
        own_count, fast = timed(lambda graph: sum(1 for _ in ck.maximal_cliques(graph)), ours)
        _, keeping = timed(lambda graph: len([*ck.maximal_cliques(graph)]), ours)
        assert own_count == count
        print_row(name, f"{count:,}", f"{slow:.2f}", f"{fast:.2f}", slow / fast, slow / keeping)


def power_law_edges(n_nodes):
    """Chung and Lu's graph with exponent 2.5 and 10 edges a node, and a planted clique of 100."""
    rng = np.random.default_rng(0)
    ends = (n_nodes * rng.random((10 * n_nodes, 2)) ** 3).astype(np.int64)
    planted = rng.choice(n_nodes, 100, replace=False)[np.column_stack(np.triu_indices(100, 1))]
    return rng.permutation(n_nodes)[np.concatenate([ends, planted])]


def power_law(n_nodes):
    pairs = power_law_edges(n_nodes)
    ck.solve(ck.Graph.from_edges([(v, (v + 1) % 5) for v in range(5)]))
    graph, building = timed(ck.Graph.from_edges, pairs)
    result = ck.solve(graph, time_limit=None)
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return graph.n_edges, result.weight, result.optimal, building, result.seconds, peak_bytes


def large_sparse():
    print_header("Nodes", "Edges", "Clique", "Proved", "Building, s", "Solving, s", "Peak GB")
    for n_nodes in (100_000, 1_000_000):
        with ProcessPoolExecutor(1) as fresh_process:
            n_edges, weight, optimal, *figures = fresh_process.submit(power_law, n_nodes).result()
        figures[-1] /= 1e9
        print_row(f"{n_nodes:,}", f"{n_edges:,}", weight, optimal, *(f"{x:.2f}" for x in figures))


def independent_sets(seconds=2):
    import chils

    print_header("Graph", "CHILS", "cliquekit", "Difference, %", "Proved")
    for row in rows("sparse.* unit"):
        node_weight, pairs, _ = shuffled(row._replace(weights="node-mod200"))
        peer = chils.CHILS()
        for weight in node_weight.tolist():
            peer.add_vertex(weight)
        for u, v in pairs.tolist():
            peer.add_edge(u, v)
        peer.run_full(seconds, 16, 0)
        theirs = peer.get_solution_weight()
        graph = ck.Graph.from_edges(pairs, node_weight=node_weight).complement()
        ours = ck.solve(graph, time_limit=seconds)
        difference = f"{100 * (ours.weight / theirs - 1):+.3f}"
        print_row(row.name, f"{theirs:,}", f"{ours.weight:,}", difference, ours.optimal)


def limits():
    """How far a run overshoots a limit of 0.01 s, and how soon it answers Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start without it
    print_header("Graph", "time_limit=0.01 takes, ms", "Ctrl-C, worst ms")
    for row in rows(r"/(brock400_4|C1000.9|C2000.9)\..* node"):
        graph, delays = graph_of(row), []
        ck.solve(graph, time_limit=0.5)
        seconds = statistics.median(
            timed(lambda g: ck.solve(g, time_limit=0.01), graph)[1] for _ in range(9)
        )
        for wait in np.linspace(0.01, 0.4, 10):
            threading.Timer(wait, os.kill, (os.getpid(), signal.SIGINT)).start()
            started = time.perf_counter()
            try:
                ck.solve(graph)
            except KeyboardInterrupt:
                delays.append(time.perf_counter() - started - wait)
        print_row(row.name, 1000 * seconds, 1000 * max(delays))


def limits_on_large_graphs():
    """How long a run with a limit of 1 s takes on 2 million edges."""
    rng = np.random.default_rng(0)
    problems = {
        "Random, 200,000 nodes": (200_000, rng.integers(200_000, size=(2_000_000, 2))),
        "Random, 1,000,000 nodes": (1_000_000, rng.integers(1_000_000, size=(2_000_000, 2))),
        "Power law, 200,000 nodes": (200_000, power_law_edges(200_000)),
        "King grid, 500,000 nodes": (len((grid := generate("king grid", 500_000, 1))[0]), grid[1]),
    }
    solve = functools.partial(ck.solve, time_limit=1)
    print_header("2 million edges", "Clique, worst s of 3", "Independent set")
    for name, (n_nodes, pairs) in problems.items():
        graph = ck.Graph.from_edges(pairs, node_weight=rng.integers(1, 200, n_nodes))
        forms = graph, graph.complement()
        runs = [[timed(solve, form)[1] for form in forms] for _ in range(4)]
        print_row(name, *(f"{seconds:.2f}" for seconds in np.max(runs[1:], axis=0)))  # 0 compiles


def binding_limits():
    """A `max_size` that binds, and many disjoint cliques in one second."""
    rng = np.random.default_rng(0)
    medium, large = (
        ck.Graph.from_edges(rng.integers(n, size=(5 * n, 2)), n, rng.integers(1, 201, n))
        for n in (200_000, 1_000_000)
    )
    free = ck.max_weight_independent_set(medium, time_limit=1)
    heaviest_first = np.sort(medium.node_weight[free.nodes])[::-1]
    print_header("max_size", "Weight", "Bound", "Seconds", "The heaviest of a free 1 s answer")
    for size in (1000, 40_000, 60_000):
        result = ck.max_weight_independent_set(medium, max_size=size)
        print_row(
            size, result.weight, result.upper_bound, result.seconds, heaviest_first[:size].sum()
        )
    print_header("top_cliques", "k", "Found", "Seconds, with a limit of 1")
    for graph, k in ((medium, 100), (large.complement(), 20)):
        for _ in range(2):  # the first may compile
            results, seconds = timed(functools.partial(ck.top_cliques, graph, k, time_limit=1))
        print_row(graph, k, len(results), f"{seconds:.2f}")


def start_up():
    with tempfile.TemporaryDirectory() as folder:

        def seconds(script):
            path = Path(folder, f"{len(script)}.py")
            if not path.exists():  # a newer file would lose Numba's cache
                path.write_text(script)
            run = functools.partial(subprocess.run, env=os.environ | {"NUMBA_CACHE_DIR": folder})
            finished, elapsed = timed(run, [sys.executable, path])
            finished.check_returncode()
            return elapsed

        first, hard = seconds(TINY_SCRIPT), seconds(HARD_SCRIPT)
        runs = [(seconds(BARE_SCRIPT), seconds(TINY_SCRIPT)) for _ in range(10)][1:]
    bare, tiny = map(statistics.median, zip(*runs, strict=True))
    print_header(
        *("First run on a tiny graph, s", "Then on a hard one"),
        *("Later runs: a bare Numba script", "The tiny graph", "Ratio"),
    )
    print_row(first, hard, f"{bare:.2f}", f"{tiny:.2f}", f"{tiny / bare:.2f}")


def compiling():
    """A first solve of 10,000 discs, and `cliquekit compile`, each with an empty cache."""
    print_header("Command", "Seconds")
    for name, arguments in (
        ("Discs", ["-c", DISCS_SCRIPT]),
        ("compile", ["-m", "cliquekit", "compile"]),
    ):
        with tempfile.TemporaryDirectory() as folder:
            options = {
                "env": os.environ | {"NUMBA_CACHE_DIR": folder},
                "cwd": Path(__file__).parent,
            }
            run = functools.partial(
                subprocess.run, check=True, stdout=subprocess.DEVNULL, **options
            )
            print_row(name, timed(run, [sys.executable, *arguments])[1])


SECTIONS = [
    beside_networkx,
    small_graphs,
    point_matches,
    listing,
    large_sparse,
    independent_sets,
    limits,
    limits_on_large_graphs,
    binding_limits,
    start_up,
    compiling,
]

if __name__ == "__main__":
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
            print()
