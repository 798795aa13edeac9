"""Moves per second of `lsmwc` beside the C++ programs of the paper's authors, in one run.

Both count an add, a swap, a drop or a restart as one move. Pass the programs' paths; each is
called as PROGRAM GRAPH SEED SECONDS.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import cliquekit as ck
from cliquekit.graph.reweighting import apply_weight_scheme

from common import data_folder, print_header, print_row

GRAPHS = ["brock400_4", "C1000.9", "keller5"]


def peer_input(graph):
    """Write the graph in the form that the node-weight or the edge-weight program reads."""
    tails, heads = graph.edges.list_tails() + 1, graph.edges.neighbours + 1
    once = tails < heads
    pairs = [f"{u} {v}" for u, v in zip(tails[once], heads[once], strict=True)]
    sizes = f"{graph.n_nodes} {graph.n_edges}"
    if graph.has_edge_weights:
        weighted = enumerate(zip(pairs, graph.edges.weight[once], strict=True))
        return [sizes, *(f"{index} {pair} {weight}" for index, (pair, weight) in weighted)]
    nodes = [f"v {node} {weight}" for node, weight in enumerate(graph.node_weight, start=1)]
    return [f"p edge {sizes}", *nodes, *(f"e {pair}" for pair in pairs)]


def run_peer(program, graph, seconds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph"
        path.write_text("\n".join(peer_input(graph)) + "\n")
        printed = subprocess.check_output([program, path, "1", str(seconds)], text=True)
    per_millisecond = float(re.search(r"stepSpeed\(/ms\) (\S+)", printed)[1])
    return 1000 * per_millisecond, round(float(re.search(r"^o (\S+)", printed, re.M)[1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--node-peer", type=Path, required=True)
    parser.add_argument("--edge-peer", type=Path)
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    titles = ("Moves a second", "The authors'", "Ratio", "Best weight", "The authors'")
    print_header("Graph", "Weights", *titles)
    for weights, peer in (("node-mod200", options.node_peer), ("edge-mod200", options.edge_peer)):
        for name in GRAPHS if peer else ():
            path = data_folder("graphs") / f"dimacs/{name}.clq.b.xz"
            graph = apply_weight_scheme(ck.read_graph(path), weights)
            result = ck.solve(graph, method="lsmwc", time_limit=options.seconds)
            rate = result.steps / result.seconds
            peer_rate, peer_best = run_peer(peer.resolve(), graph, options.seconds)
            rates = (f"{rate:,.0f}", f"{peer_rate:,.0f}", rate / peer_rate)
            print_row(name, weights, *rates, result.weight, peer_best)


if __name__ == "__main__":
    main()
