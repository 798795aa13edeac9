"""The vertex cover instances of PACE 2019, beside the challenge's winner or two integer solvers.

python pace.py --solvers cliquekit winner --program PATH --seconds 60
python pace.py --solvers cliquekit HiGHS CP-SAT --weights node-mod200

PATH is WeGotYouCovered's vc_solver. Each solver has one thread. A run resumes; to measure again,
delete its file in results/.
"""

import argparse
import json
import lzma
import multiprocessing
import re
import subprocess

import numpy as np
import structured

import cliquekit as ck
from cliquekit.solvers.compiling import WARM_UPS

from common import RESULTS, data_folder, print_header, print_row, timed

LIMITS = (10, 60)


def read_text(path):
    return lzma.decompress(path.read_bytes()).decode()


def read_instance(path, weights):
    """Return the nodes' weights, and the edges."""
    header, *rows = (line.split() for line in read_text(path).splitlines() if line[0] != "c")
    numbers = np.arange(1, int(header[2]) + 1)
    weight = numbers % 200 + 1 if weights == "node-mod200" else np.ones_like(numbers)
    return weight, np.array(rows, int) - 1


def run_cliquekit(path, arguments):
    """Like each runner, return the weight outside the cover, a bound on that, and the seconds."""
    weight, pairs = read_instance(path, arguments.weights)
    graph = ck.Graph.from_edges(pairs, node_weight=weight)
    cover, seconds = timed(lambda: ck.min_weight_vertex_cover(graph, time_limit=arguments.seconds))
    return int(weight.sum() - cover.weight), int(weight.sum() - cover.lower_bound), seconds


def run_winner(path, arguments):
    """It reads the graph from standard input, and prints a cover only once that is proved."""
    options = {"input": read_text(path), "capture_output": True, "text": True}
    try:
        ended, seconds = timed(
            lambda: subprocess.run([arguments.program], timeout=arguments.seconds, **options)
        )
    except subprocess.TimeoutExpired:
        return 0, np.inf, arguments.seconds
    if not (found := re.search(r"^s vc (\d+) (\d+)", ended.stdout, re.MULTILINE)):
        return 0, np.inf, seconds
    size = int(found[1]) - int(found[2])
    return size, size, seconds


def run_integer_solver(solver, path, arguments):
    with multiprocessing.Pool(1) as pool:
        try:
            instance = read_instance(path, arguments.weights)
            return pool.apply_async(solver, instance).get(2 * structured.SECONDS)
        except multiprocessing.TimeoutError:
            return 0, np.inf, 2 * structured.SECONDS


RUNNERS = {
    "cliquekit": run_cliquekit,
    "winner": run_winner,
    "HiGHS": lambda *given: run_integer_solver(structured.highs, *given),
    "CP-SAT": lambda *given: run_integer_solver(structured.cp_sat, *given),
}


def measure(solver, arguments):
    """Return each instance's outcome, by its name."""
    saved = RESULTS / f"pace-{solver}-{arguments.weights}-{arguments.seconds:g}.jsonl"
    RESULTS.mkdir(exist_ok=True)
    saved.touch()
    done = dict(map(json.loads, saved.read_text().splitlines()))
    for warm_up in WARM_UPS if solver == "cliquekit" else ():
        warm_up()
    for path in sorted(data_folder("graphs/pace2019").glob("*.gr.xz")):
        if path.name not in done:
            done[path.name] = RUNNERS[solver](path, arguments)
            with saved.open("a") as stream:
                print(json.dumps([path.name, done[path.name]]), file=stream)
    return done


def report(arguments):
    outcomes = {solver: measure(solver, arguments) for solver in arguments.solvers}
    for found in zip(*(each.values() for each in outcomes.values()), strict=True):
        weights, bounds, _ = zip(*found, strict=True)
        assert min(bounds) + 1e-3 >= max(weights), "a bound is wrong"
    limits = [limit for limit in LIMITS if limit <= arguments.seconds]
    print_header("Solver", *(f"Proofs in {limit} s" for limit in limits), "Only by this one")
    proofs = {
        solver: {name: time for name, (weight, bound, time) in own.items() if bound < weight + 1}
        for solver, own in outcomes.items()
    }
    for solver, own in proofs.items():
        others = {name for other in proofs if other != solver for name in proofs[other]}
        counts = (sum(seconds <= limit for seconds in own.values()) for limit in limits)
        print_row(solver, *counts, " ".join(sorted(name[9:12] for name in own.keys() - others)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--solvers", nargs="+", choices=RUNNERS, default=["cliquekit"])
    parser.add_argument("--weights", choices=["unit", "node-mod200"], default="unit")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--program")
    report(parser.parse_args())
