"""Read a file of node weights: a node and its weight in each row, or just weights in order."""

import logging
import warnings
from collections.abc import Hashable
from dataclasses import replace

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables import Table, read_table
from cliquekit._io.tables.cells import is_number, is_word, parse_whole_number
from cliquekit.formats.parsed_graph import ParsedGraph, convert_integer_labels
from cliquekit.formats.tabular.columns import (
    NODE_HEADER,
    choose_node_weight_columns,
    read_name_column,
    read_weight_column,
)

logger = logging.getLogger(__name__)


def attach_node_weights(parsed_graph: ParsedGraph, source: Source) -> ParsedGraph:
    """Return the parsed graph with its node weights replaced by those in the table `source`.

    Every node needs a weight. An edge list cannot show nodes that have no edge, so there a row for
    an unknown node adds that node, with a warning. In other formats it is an error.
    """
    known_names = {*map(str, parsed_graph.labels)}
    table = _read_weight_table(source, known_names)
    node_column, weight_column = choose_node_weight_columns(table, known_names)
    nodes = "in the graph's order" if node_column is None else f"in column {node_column!r}"
    message = "%s has %s. The nodes are %s, and their weights in column %r."
    logger.info(message, source.name, table.layout_description, nodes, weight_column)
    weights = read_weight_column(table, weight_column).tolist()
    if node_column is None:
        if len(weights) != len(parsed_graph.labels) or isinstance(parsed_graph.labels[0], str):
            raise InputError(
                f"{len(weights):,} weights alone do not say which of "
                f"{len(parsed_graph.labels):,} nodes has which. "
                "Give a node and its weight in each row"
            )
        return parsed_graph._replace(node_weight=weights)
    weight_of: dict[str, float] = {}
    rows = zip(table.frame.index, read_name_column(table, node_column), weights, strict=True)
    for row, name, weight in rows:
        if (
            name not in known_names
            and (number := parse_whole_number(name, table.decimal_mark)) is not None
        ):
            name = str(number)  # spreadsheets and NumPy may write 7 as 7.0
        if name not in known_names and parsed_graph.lists_all_nodes:
            raise InputError(f"row {row}: the graph has no node {name!r}")
        if weight_of.setdefault(name, weight) != weight:
            raise InputError(f"row {row}: node {name!r} already has the weight {weight_of[name]}")
    for label in parsed_graph.labels:
        if str(label) not in weight_of:
            raise InputError(f"node {label!r} of the graph has no weight here. Add a row for it")
    labels: list[Hashable] = [*parsed_graph.labels]
    if edgeless := [name for name in weight_of if name not in known_names]:
        warnings.warn(
            f"{len(edgeless):,} of the weighted nodes have no edge, such as {edgeless[0]!r}",
            stacklevel=2,
        )
        labels = [*convert_integer_labels([*map(str, labels), *edgeless])]
    return parsed_graph._replace(labels=labels, node_weight=[weight_of[str(v)] for v in labels])


def _read_weight_table(source: Source, known_names: set[str]) -> Table:
    """Read a table of node weights, overruling the option `header` if the first row disproves it.

    The user may have given that option for the graph's file, and only one of the two has a header.
    """
    table, has_header = read_table(source, NODE_HEADER), source.options.header
    if has_header is None:
        return table
    if has_header:
        is_disproved = (
            len(table.names) == 2
            and table.names[0] in known_names - {*table.read_as_text(table.names[0])}
            and is_number(table.names[1])
        )
    else:
        is_disproved = all(is_word(str(cell)) for cell in table.frame.iloc[0])
    if not is_disproved:
        return table
    options = replace(source.options, header=not has_header)
    return read_table(replace(source, options=options), NODE_HEADER)
