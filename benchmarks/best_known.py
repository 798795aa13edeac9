"""Best-known values and proofs on every row of best_known.csv: one thread, 10 s, nodes shuffled.

python best_known.py run auto|exact [--rows REGEX]
python best_known.py run pbo|tsm|mewcat --program PATH [--rows REGEX]
python best_known.py report [--plot FIGURE.png]

A run resumes. To measure again, delete its file in results/.
"""

import argparse
import json
import statistics

import matplotlib.pyplot as plt

import cliquekit as ck

from common import RESULTS, print_header, print_row
from graph_sets import graph_of, rows
from solver_peers import exact_peer, pbo

SECONDS = 10
# PbO-MWC's clock ticks in hundredths, so shorter times count as this for both.
SHORTEST = 0.01
NODE_WEIGHTED = r"^(?!sparse|.*edge-mod200)"


def ours(method, row, seconds):
    target = row.best_known if method == "auto" else None
    result = ck.solve(graph_of(row), method=method, time_limit=seconds, target=target)
    is_proof = method == "exact" and result.optimal
    return result.weight, result.seconds if is_proof else result.seconds_to_best, result.optimal


SOLVERS = {
    "auto": (ours, ""),
    "exact": (ours, ""),
    "pbo": (pbo, NODE_WEIGHTED),
    "tsm": (exact_peer, r"^(?!.*edge-mod200)"),
    "mewcat": (exact_peer, r"edge-mod200"),
}


def results_of(solver):
    path = RESULTS / f"best-known-{solver}.jsonl"
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    by_key = {(file, weights): tuple(result) for file, weights, *result in lines}
    return {row: by_key[row[:2]] for row in rows() if row[:2] in by_key}


def run(solver, program, pattern):
    function, suited = SOLVERS[solver]
    RESULTS.mkdir(exist_ok=True)
    chosen, done = set(rows(pattern)), results_of(solver)
    for row in (row for row in rows(suited) if row in chosen and row not in done):
        line = json.dumps([*row[:2], *function(program or solver, row, SECONDS)])
        print(line, row.best_known, flush=True)
        with (RESULTS / f"best-known-{solver}.jsonl").open("a") as stream:
            print(line, file=stream)


def groups(measured):
    """Yield each family and kind of weight, then the sum of the dense node-weighted ones."""
    for family in ("bhoslib", "dimacs", "packing", "sparse"):
        for weights in ("unit", "node-mod200", "file", "edge-mod200"):
            group = [row for row in measured if (row.family, row.weights) == (family, weights)]
            if group:
                yield f"{family}, {weights}", group
    yield "**dense, not edge weights**", [row for row in rows(NODE_WEIGHTED) if row in measured]


def seconds_to_best_known(solver):
    results = results_of(solver).items()
    return {row: max(time, SHORTEST) for row, (w, time, _) in results if w >= row.best_known}


def seconds_to_proof(*solvers):
    results = (each for solver in solvers for each in results_of(solver).items())
    return {row: max(time, SHORTEST) for row, (_, time, is_proved) in results if is_proved}


def report_values():
    auto, peer = map(seconds_to_best_known, ("auto", "pbo"))
    print_header("Rows", "Count", "`auto`", "PbO-MWC", "Its time over ours", "Our misses")
    for title, group in groups(results_of("auto")):
        ratios = [peer[row] / auto[row] for row in group if row in auto and row in peer]
        misses = [row.name.split("/")[1] for row in group if row not in auto]
        print_row(
            *(title, len(group), sum(row in auto for row in group)),
            sum(row in peer for row in group) if ratios else "",
            statistics.geometric_mean(ratios) if ratios else "",
            "" if title.startswith("*") else ", ".join(misses),
        )


def report_proofs():
    exact, peers = seconds_to_proof("exact"), seconds_to_proof("tsm", "mewcat")
    run_by_peers = results_of("tsm") | results_of("mewcat")
    print_header("Rows", "Count", "`exact`", "TSM-MWC or MEWCat", "Its time over ours")
    for title, group in groups([row for row in results_of("exact") if row in run_by_peers]):
        ratios = [peers[row] / exact[row] for row in group if row in exact and row in peers]
        counts = (sum(row in proved for row in group) for proved in (exact, peers))
        print_row(title, len(group), *counts, statistics.geometric_mean(ratios) if ratios else "")
    for solver in SOLVERS:
        for row, (weight, _, is_proved) in results_of(solver).items():
            if weight > row.best_known or (is_proved and weight < row.best_known):
                print(f"{solver} disagrees on {row}: {weight}")


def plot(path):
    """How many rows each side has done by each time, of those that both take."""
    panels = {
        ("Best-known values reached", NODE_WEIGHTED): {
            "auto": seconds_to_best_known("auto"),
            "PbO-MWC": seconds_to_best_known("pbo"),
        },
        ("Proofs, with node weights", r"^(?!bhoslib|.*edge-mod200)"): {
            "exact": seconds_to_proof("exact"),
            "TSM-MWC": seconds_to_proof("tsm"),
        },
    }
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    for panel, ((title, pattern), sides) in zip(axes, panels.items(), strict=True):
        shared = set(rows(pattern))
        for name, seconds in sides.items():
            times = sorted(min(time, SECONDS) for row, time in seconds.items() if row in shared)
            counts = [*range(1, len(times) + 1), len(times)]
            panel.step([*times, SECONDS], counts, where="post", label=name)
        panel.set(title=title, xlabel="seconds", ylabel=f"rows, of {len(shared)}", xscale="log")
        panel.legend(loc="lower right")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("action", choices=["run", "report"])
    parser.add_argument("solver", nargs="?", choices=SOLVERS, default="auto")
    parser.add_argument("--program")
    parser.add_argument("--rows", default="")
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    if arguments.action == "run":
        run(arguments.solver, arguments.program, arguments.rows)
    else:
        report_values()
        print()
        report_proofs()
        if arguments.plot:
            plot(arguments.plot)
