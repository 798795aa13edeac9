"""DIMACS text: `p edge NODES EDGES`, then `n NODE WEIGHT` and `e NODE NODE [WEIGHT]` lines."""

import io
import math
from array import array
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit.graph.adjacency import ConflictingEdgeError
from cliquekit.graph.conversions import Pairs
from cliquekit.graph.graph import Graph, labelled_graph

_HEADER = "'p edge NODES EDGES'"


@dataclass
class Listing:
    """What the lines of a file say."""

    n_nodes: int
    n_declared_edges: int
    node_weight: dict[int, float] = field(default_factory=dict)
    edge_ends: "array[int]" = field(default_factory=lambda: array("i"))
    edge_lines: "array[int]" = field(default_factory=lambda: array("q"))
    edge_weight: list[float] = field(default_factory=list)


def read(stream: BinaryIO) -> Graph:
    listing = parse(stream)
    return build(listing, np.array(listing.edge_ends, np.int64).reshape(-1, 2) - 1)


def parse(stream: BinaryIO) -> Listing:
    # Only comments may hold anything but ASCII, so their encoding does not matter.
    lines = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    listing = None
    for number, line in enumerate(lines, start=1):
        words = line.split()
        try:
            if not words or words[0][0] in "cC#%":
                continue
            if listing is None:
                listing = _read_header(words)
            elif words[0] in ("e", "E"):
                _read_edge(listing, words)
                listing.edge_lines.append(number)
            elif words[0] in ("n", "v", "N", "V"):
                _read_node(listing, words)
            else:
                raise InputError("expected an edge (e), a node weight (n) or a comment (c)")
        except InputError as error:
            raise InputError(f"line {number}: {error}; the line is {line.strip()[:60]!r}") from None
    if listing is None:
        raise InputError(f"no graph here: a DIMACS file has a line {_HEADER}")
    return listing


def build(listing: Listing, pairs: Pairs) -> Graph:
    labels = range(1, listing.n_nodes + 1)
    # Some published files, such as DSJC500.5, count each edge in both directions.
    if len(pairs) < listing.n_declared_edges != 2 * len(pairs):
        raise InputError(
            f"the header promises {listing.n_declared_edges:,} edges, but the file has "
            f"{len(pairs):,}: it may be cut short. Fetch it again, or correct its 'p' line"
        )
    node_weight = None
    if listing.node_weight:
        for node in (node for node in labels if node not in listing.node_weight):
            raise InputError(
                f"node {node} has no weight, though other nodes have: add a line 'n {node} WEIGHT'"
            )
        node_weight = [listing.node_weight[node] for node in labels]
    try:
        return labelled_graph(labels, pairs, node_weight, listing.edge_weight or None)
    except ConflictingEdgeError as error:
        first, second = (listing.edge_lines[row] for row in error.rows)
        raise InputError(f"lines {first} and {second}: {error}") from None


def _read_header(words: list[str]) -> Listing:
    if words[0] not in ("p", "P") or len(words) != 4 or not "".join(words[2:]).isdecimal():
        raise InputError(f"expected the DIMACS header {_HEADER}, in ASCII or UTF-8 text")
    if words[1].lower() not in ("edge", "edges", "col", "clq"):
        raise InputError(f"this is a DIMACS {words[1]!r} problem; a graph starts with {_HEADER}")
    n_nodes, n_edges = (int(_number(word)) for word in words[2:])
    check_node_count(n_nodes)
    return Listing(n_nodes, n_edges)


def _read_edge(listing: Listing, words: list[str]) -> None:
    if len(words) not in (3, 4):
        raise InputError("expected 'e NODE NODE' or 'e NODE NODE WEIGHT'")
    is_weighted = len(words) == 4
    if listing.edge_lines and is_weighted != bool(listing.edge_weight):
        raise InputError(
            f"give every edge a weight or none: the edge on line {listing.edge_lines[0]} "
            f"has {'none' if is_weighted else 'one'}"
        )
    listing.edge_ends.append(_node(words[1], listing.n_nodes))
    listing.edge_ends.append(_node(words[2], listing.n_nodes))
    if is_weighted:
        listing.edge_weight.append(_number(words[3]))


def _read_node(listing: Listing, words: list[str]) -> None:
    if len(words) != 3:
        raise InputError(f"expected '{words[0]} NODE WEIGHT'")
    node, weight = _node(words[1], listing.n_nodes), _number(words[2])
    if listing.node_weight.setdefault(node, weight) != weight:
        raise InputError(f"node {node} already has the weight {listing.node_weight[node]}")


def _node(word: str, n_nodes: int) -> int:
    try:
        node = int(word)
    except ValueError:
        node = 0
    if not 1 <= node <= n_nodes:
        raise InputError(
            f"by the header, nodes are numbered 1 to {n_nodes}, so {word[:20]!r} is none"
        )
    return node


def _number(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return int(word) if word.lstrip("+-").isdecimal() else value
    except ValueError:
        pass
    raise InputError(f"expected a finite number such as 12 or 0.5, not {word[:20]!r}")
