"""The rows of best_known.csv, as graphs with their nodes shuffled."""

import csv
import re
from typing import NamedTuple

import numpy as np

import cliquekit as ck
from cliquekit.graph.reweighting import apply_weight_scheme

from common import RESULTS, data_folder

SCHEMES = {
    "unweighted": "unit",
    "vertex_mod200": "node-mod200",
    "edge_mod200": "edge-mod200",
    "file_weights": "file",
}


class Row(NamedTuple):
    file: str
    weights: str
    best_known: int

    @property
    def name(self):
        return re.sub(r"\.(clq|wclq|grf|graph|mtx|txt|edgelist|xz).*", "", self.file)

    @property
    def family(self):
        folder = self.file.split("/")[0]
        return folder if folder in ("bhoslib", "dimacs", "sparse") else "packing"


def rows(pattern=""):
    """`pattern` is a regular expression for "FILE WEIGHTS"."""
    with (data_folder("graphs") / "best_known.csv").open() as stream:
        listed = list(csv.DictReader(stream))
    every = (Row(row["file"], SCHEMES[row["objective"]], int(row["best_known"])) for row in listed)
    return [row for row in every if re.search(pattern, f"{row.file} {row.weights}")]


def shuffled(row):
    """Return the node weights, the edges, and their weights or None. Many files list a solution,
    or its structure, in the order of their nodes."""
    graph = apply_weight_scheme(ck.read_graph(data_folder("graphs") / row.file), row.weights)
    new_index = np.random.default_rng(0).permutation(graph.n_nodes)
    tails, heads = graph.edges.list_tails(), graph.edges.neighbours
    is_first = tails < heads
    pairs = new_index[np.column_stack([tails[is_first], heads[is_first]])]
    weight = None if graph.edges.weight is None else graph.edges.weight[is_first]
    return graph.node_weight[np.argsort(new_index)], pairs, weight


def graph_of(row):
    node_weight, pairs, edge_weight = shuffled(row)
    return ck.Graph.from_edges(pairs, node_weight=node_weight, edge_weight=edge_weight)


def dimacs_file(row):
    """The same shuffled graph for a peer, written once."""
    path = RESULTS / "graphs" / f"{row.name.replace('/', '-')}-{row.weights}.wclq"
    if path.exists():
        return path
    node_weight, pairs, edge_weight = shuffled(row)
    order = np.lexsort(np.sort(pairs, axis=1).T)
    columns = [*(pairs[order].T + 1), *([] if edge_weight is None else [edge_weight[order]])]
    lines = [f"p edge {len(node_weight)} {len(pairs)}"]
    if edge_weight is None:
        lines += [f"n {node} {weight}" for node, weight in enumerate(node_weight.tolist(), start=1)]
    lines += map(("e" + " {}" * len(columns)).format, *(column.tolist() for column in columns))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".part").write_text("\n".join(lines) + "\n")
    return path.with_suffix(".part").rename(path)
