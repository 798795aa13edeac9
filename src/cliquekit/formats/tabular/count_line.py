"""Handle the line `NODES EDGES` that some edge lists have on top."""

import logging
import re
import warnings

import numpy as np
import pandas as pd

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.tables import Table
from cliquekit._io.tables.cells import parse_whole_number
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.parsing import check_edge_count

logger = logging.getLogger(__name__)

# In a longer list, it is too unlikely that a first edge happens to name the number of rows.
_MAX_DOUBTFUL_ROWS = 100


def pop_count_line(table: Table, ends: list[str]) -> int:
    """Remove a first line of node and edge counts from `table`, and return its node count.

    Return 0, and leave the table as it is, if the first line does not fit the rows as such counts.
    Raise InputError if it fits them as an edge too. `ends` names the two columns of nodes.
    """
    if table.separator != " " or table.source.options.header is False:
        return 0
    if table.has_header:  # a repeated name, as in "5 5", has got the suffix ".1"
        header = re.fullmatch(r"(\d{1,20}) (\d{1,20})(\.1)?", " ".join(table.names))
        return int(header[1]) if header and int(header[2]) == len(table.frame) else 0
    if len(table.names) > 2:  # then a line of two numbers has been skipped as a title
        if not (table.titles and re.fullmatch(r"\d{1,20} \d{1,20}", " ".join(table.titles[-1]))):
            return 0
        check_edge_count(int(table.titles[-1][1]), len(table.frame))
        return int(table.titles[-1][0])
    n_nodes, n_edges = (parse_whole_number(str(cell)) for cell in table.frame[ends].iloc[0])
    rest = table.frame[ends].iloc[1:]
    if n_nodes is None or n_edges is None or rest.empty:
        return 0
    is_mirrored = len(rest) == 2 * n_edges and _has_both_directions(rest)
    if n_edges < len(rest) and not is_mirrored:
        return 0
    ids = [parse_whole_number(str(node)) for node in pd.unique(rest.to_numpy().ravel())]
    if len(ids) != n_nodes and not all(
        node_id is not None and node_id <= n_nodes for node_id in ids
    ):
        return 0
    counts = f"{n_nodes:,} nodes and {n_edges:,} edges"
    if n_edges > len(rest):
        if n_edges > 2 * n_nodes:
            advice = f"If it counts {counts}, delete it; {len(rest):,} rows follow"
            warnings.warn(f"the first line is read as an edge. {advice}", stacklevel=2)
        return 0
    if not is_mirrored:
        _check_could_be_edge(n_nodes, n_edges, ids, counts)
    logger.info("The first line counts %s.", counts)
    table.frame = table.frame.iloc[1:]
    return n_nodes


def _has_both_directions(edges: pd.DataFrame) -> bool:
    """Return whether the two columns list each of their edges in both directions."""
    pairs = {*edges.itertuples(index=False, name=None)}
    return all((head, tail) in pairs for tail, head in pairs)


def _check_could_be_edge(n_nodes: int, n_edges: int, ids: list[int | None], counts: str) -> None:
    """Raise InputError if a count line is as likely an edge between `ids`, and warn if less likely.

    It is as likely in a short list, if both numbers are nodes or if the node count is not exact.
    """
    numbers = {node_id for node_id in ids if node_id is not None}
    is_far_from_nodes = n_edges > n_nodes + 1 and n_edges not in numbers
    if not numbers or is_far_from_nodes or n_edges == n_nodes:  # a self-loop would be ignored
        return
    is_as_likely = len(ids) != n_nodes or {n_nodes, n_edges} <= numbers
    if is_as_likely and n_edges <= _MAX_DOUBTFUL_ROWS:
        raise InputError(
            f"the first line could count {counts}, or be an edge. Give --header if it counts "
            "them, or else --no-header"
        )
    advice = "If it is an edge, give --no-header"
    warnings.warn(f"the first line is read as counting {counts}. {advice}", stacklevel=2)


def add_counted_nodes(parsed_graph: ParsedGraph, n_nodes: int) -> ParsedGraph:
    """Add the nodes that have no edge, so that the graph has the `n_nodes` that the file declares.

    Do nothing unless the labels are integers within a range of `n_nodes` that starts at 0 or 1.
    """
    lowest, highest = parsed_graph.labels[0], parsed_graph.labels[-1]
    if not (isinstance(lowest, int) and isinstance(highest, int)):
        return parsed_graph
    first = 0 if lowest == 0 else 1
    if lowest < 0 or highest >= first + n_nodes or len(parsed_graph.labels) == n_nodes:
        return parsed_graph
    check_node_count(n_nodes)
    pairs = np.array(parsed_graph.labels)[parsed_graph.pairs] - first
    return parsed_graph._replace(labels=range(first, first + n_nodes), pairs=pairs)
