"""A second file with node weights: a node and its weight in each row, or just weights in order."""

import logging
import warnings
from collections.abc import Hashable

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables import read_table
from cliquekit._io.tables.cells import whole_number
from cliquekit.formats.columns import NODE_HEADER, names_in, node_columns, weights_in
from cliquekit.formats.listing import Listing, typed_labels

logger = logging.getLogger(__name__)


def with_node_weights(listing: Listing, source: Source) -> Listing:
    """Replace any node weights. An edge list also gains the nodes that have no edge."""
    table, known = read_table(source, NODE_HEADER), {*map(str, listing.labels)}
    node_column, weight_column = node_columns(table, known)
    nodes = "in the graph's order" if node_column is None else f"in column {node_column!r}"
    message = "%s has %s. The nodes are %s, and their weights in column %r."
    logger.info(message, source.name, table.form, nodes, weight_column)
    weights = weights_in(table, weight_column).tolist()
    if node_column is None:
        if len(weights) != len(listing.labels) or isinstance(listing.labels[0], str):
            raise InputError(
                f"{len(weights):,} weights alone do not say which of {len(listing.labels):,} nodes "
                "has which. Give a node and its weight in each row"
            )
        return listing._replace(node_weight=weights)
    weight_of: dict[str, float] = {}
    rows = zip(table.frame.index, names_in(table, node_column), weights, strict=True)
    for row, name, weight in rows:
        if name not in known and (number := whole_number(name, table.decimal_mark)) is not None:
            name = str(number)  # spreadsheets and NumPy may write 7 as 7.0
        if name not in known and listing.lists_all_nodes:
            raise InputError(f"row {row}: the graph has no node {name!r}")
        if weight_of.setdefault(name, weight) != weight:
            raise InputError(f"row {row}: node {name!r} already has the weight {weight_of[name]}")
    for label in listing.labels:
        if str(label) not in weight_of:
            raise InputError(f"node {label!r} of the graph has no weight here. Add a row for it")
    labels: list[Hashable] = [*listing.labels]
    if edgeless := [name for name in weight_of if name not in known]:
        warnings.warn(
            f"{len(edgeless):,} of the weighted nodes have no edge, such as {edgeless[0]!r}",
            stacklevel=2,
        )
        labels = [*typed_labels([*map(str, labels), *edgeless])]
    return listing._replace(labels=labels, node_weight=[weight_of[str(v)] for v in labels])
