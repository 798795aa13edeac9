"""The line `NODES EDGES` on top of some edge lists."""

import re
import warnings

import numpy as np
import pandas as pd

from cliquekit._io.limits import check_node_count
from cliquekit._io.tables import Table
from cliquekit._io.tables.cells import whole_number
from cliquekit.formats.conventions import check_edge_count
from cliquekit.formats.listing import Listing


def take_count_line(table: Table, ends: list[str]) -> int:
    """Remove a first line whose counts fit the rows. Return its number of nodes, or else 0."""
    if table.has_header or table.separator != " " or table.source.options.header is False:
        return 0
    if len(table.names) > 2:  # then a line of two numbers has been skipped as a title
        if not (table.titles and re.fullmatch(r"\d{1,20} \d{1,20}", " ".join(table.titles[-1]))):
            return 0
        check_edge_count(int(table.titles[-1][1]), len(table.frame))
        return int(table.titles[-1][0])
    n_nodes, n_edges = (whole_number(str(cell)) for cell in table.frame[ends].iloc[0])
    rest = table.frame[ends].iloc[1:]
    if n_nodes is None or n_edges is None or n_edges < len(rest) or rest.empty:
        return 0
    ids = [whole_number(str(node)) for node in pd.unique(rest.to_numpy().ravel())]
    if len(ids) != n_nodes and not all(each is not None and each <= n_nodes for each in ids):
        return 0
    counts = f"{n_nodes:,} nodes and {n_edges:,} edges"
    if n_edges > len(rest):
        if n_edges > 2 * n_nodes:
            advice = f"If it counts {counts}, delete it; {len(rest):,} rows follow"
            warnings.warn(f"the first line is read as an edge. {advice}", stacklevel=2)
        return 0
    if n_edges < n_nodes and any(ids):
        advice = "If it is an edge, give --no-header"
        warnings.warn(f"the first line is read as counting {counts}. {advice}", stacklevel=2)
    table.frame = table.frame.iloc[1:]
    return n_nodes


def add_counted_nodes(listing: Listing, n_nodes: int) -> Listing:
    """Add the nodes that have no edge, if the ids are among `n_nodes` that count from 0 or 1."""
    lowest, highest = listing.labels[0], listing.labels[-1]
    if not (isinstance(lowest, int) and isinstance(highest, int)):
        return listing
    first = 0 if lowest == 0 else 1
    if lowest < 0 or highest >= first + n_nodes or len(listing.labels) == n_nodes:
        return listing
    check_node_count(n_nodes)
    pairs = np.array(listing.labels)[listing.pairs] - first
    return listing._replace(labels=range(first, first + n_nodes), pairs=pairs)
