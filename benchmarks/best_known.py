"""How soon `solve` reaches best-known values, and how soon it answers Ctrl-C. One thread."""

import os
import signal
import statistics
import threading
import time

import cliquekit as ck
from cliquekit.graph.reweighting import reweighted

from common import data_folder, print_header, print_row

CASES = [
    ("dimacs/brock400_4.clq.b.xz", "node-mod200", "auto", 3626),
    ("dimacs/keller5.clq.b.xz", "node-mod200", "auto", 3317),
    ("dimacs/p_hat1000-2.clq.b.xz", "node-mod200", "auto", 5777),
    ("dimacs/brock200_2.clq.b.xz", "edge-mod200", "auto", 6542),
    ("kidney/065.wclq.xz", "file", "auto", 756400816142),
    ("dimacs/brock200_2.clq.b.xz", "edge-mod200", "lsmwc", 6542),
]
SEEDS = range(20)


def interrupt_delay(graph, method):
    sent = []

    def interrupt():
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(0.3, interrupt).start()
    try:
        ck.solve(graph, method=method)
    except ck.Interrupted:
        return time.perf_counter() - sent[0]


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start without it
    print_header(
        "Graph", "Weights", "Method", "Best known", "Seeds", "Median s", "Worst s", "Ctrl-C ms"
    )
    for file, weights, method, best_known in CASES:
        graph = reweighted(ck.read_graph(data_folder("graphs") / file), weights)
        results = [ck.solve(graph, method=method, target=best_known, seed=seed) for seed in SEEDS]
        seconds = [result.seconds for result in results]
        print_row(
            *(file.split(".")[0], weights, method, best_known),
            f"{sum(result.weight == best_known for result in results)}/{len(SEEDS)}",
            *(f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}"),
            1000 * max(interrupt_delay(graph, method) for _ in range(5)),
        )


if __name__ == "__main__":
    main()
