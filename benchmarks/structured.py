"""Structured independent set problems, beside two integer solvers and a local search.

python structured.py [--seed N] [--rows REGEX] [--solvers NAME...]
needs: pip install chils igraph ortools

Each has one thread and 10 s. A run resumes. To measure again, delete its file in results/.
"""

import argparse
import json
import multiprocessing
import re
import statistics

import numpy as np

from common import RESULTS, print_header, print_row, timed
from structured_graphs import FAMILIES, generate

SECONDS = 10
# HiGHS can take minutes to notice its limit.
PATIENCE = 6 * SECONDS
SIZES = (400, 2000, 20_000, 200_000)


def conflict_cliques(weight, pairs):
    import igraph

    return igraph.Graph(len(weight), pairs).maximal_cliques(min=2)


def cliquekit(weight, pairs):
    import cliquekit as ck

    for family in ("grid", "king grid", "components"):  # loads the kernels
        small_weight, small_pairs = generate(family, 8000, seed=0)
        ck.solve(ck.Graph.from_edges(small_pairs, 8000, small_weight).complement(), time_limit=0.5)
    graph = ck.Graph.from_edges(pairs, node_weight=weight).complement()
    result, seconds = timed(ck.solve, graph)
    return result.weight, result.upper_bound, seconds


def highs(weight, pairs):
    from scipy import optimize, sparse

    cliques = conflict_cliques(weight, pairs)
    columns, starts = np.concatenate(cliques), np.cumsum([0, *map(len, cliques)])
    rows = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(cliques), len(weight)))
    found, seconds = timed(
        lambda: optimize.milp(
            -weight,
            integrality=1,
            bounds=(0, 1),
            constraints=optimize.LinearConstraint(rows, ub=1),
            options={"time_limit": SECONDS, "mip_rel_gap": 0},
        )
    )
    if found.x is None:
        return 0, np.inf, seconds
    best = round(-found.fun)
    return best, best if found.status == 0 else -found.mip_dual_bound, seconds


def cp_sat(weight, pairs):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    chosen = [model.new_bool_var("") for _ in weight]
    for clique in conflict_cliques(weight, pairs):
        model.add_at_most_one(chosen[node] for node in clique)
    model.maximize(cp_model.LinearExpr.weighted_sum(chosen, weight.tolist()))
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, SECONDS
    # On one thread, the default level leaves the cliques out of its linear program.
    solver.parameters.linearization_level = 2
    status, seconds = timed(solver.solve, model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return 0, np.inf, seconds
    return round(solver.objective_value), solver.best_objective_bound, seconds


def chils(weight, pairs):
    from chils import CHILS

    peer = CHILS()
    for each in weight.tolist():
        peer.add_vertex(each)
    for one, other in pairs.tolist():
        peer.add_edge(one, other)
    _, seconds = timed(peer.run_full, SECONDS, 16, 0)
    return peer.get_solution_weight(), np.inf, seconds


SOLVERS = {"cliquekit": cliquekit, "HiGHS": highs, "CP-SAT": cp_sat, "CHILS": chils}


def outcome(solver, family, n_nodes, seed):
    """(weight, upper bound, seconds), from a process of its own, which can be stopped."""
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(SOLVERS[solver], generate(family, n_nodes, seed)).get(PATIENCE)
        except multiprocessing.TimeoutError:
            return 0, np.inf, PATIENCE


def outcomes(solvers, seed, pattern):
    path = RESULTS / f"structured-{seed}.jsonl"
    RESULTS.mkdir(exist_ok=True)
    path.touch()
    done = {tuple(key): found for key, found in map(json.loads, path.read_text().splitlines())}
    for row in ((family, n_nodes) for family in FAMILIES for n_nodes in SIZES):
        if not re.search(pattern, "{} {}".format(*row)):
            continue
        for key in ((solver, *row) for solver in solvers if (solver, *row) not in done):
            done[key] = outcome(*key, seed)
            with path.open("a") as stream:
                print(json.dumps([key, done[key]]), file=stream)
        yield row, {solver: done[solver, *row] for solver in solvers}


def describe(weight, bound, seconds, best):
    if bound < weight + 1:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return "nothing" if weight == 0 else f"{weight - best:,}" if weight < best else "best"


def report(solvers, seed, pattern):
    proofs = {solver: {} for solver in solvers}
    print_header("Family", "Nodes", "Best weight", *solvers, "The first one's gap, %")
    for row, found in outcomes(solvers, seed, pattern):
        best, (weight, bound, _) = max(each[0] for each in found.values()), found[solvers[0]]
        assert all(each[1] + 1e-3 >= best for each in found.values()), "a bound is wrong"
        cells = (describe(*each, best) for each in found.values())
        gap = f"{100 * (bound / max(weight, 1) - 1):.3f}" if bound >= weight + 1 else ""
        print_row(row[0], f"{row[1]:,}", f"{best:,}", *cells, gap)
        for solver, (weight, bound, seconds) in found.items():
            if bound < weight + 1:
                proofs[solver][row] = seconds
    print()
    print_header("Solver", "Proofs", f"Of those, by {solvers[0]} too", "Its time over that")
    for solver, own in proofs.items():
        ratios = [own[row] / first for row, first in proofs[solvers[0]].items() if row in own]
        print_row(
            solver, len(own), len(ratios), statistics.geometric_mean(ratios) if ratios else ""
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rows", default="")
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    arguments = parser.parse_args()
    report(arguments.solvers, arguments.seed, arguments.rows)
