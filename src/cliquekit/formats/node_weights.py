"""A second file with node weights: a node and its weight in each row, or just weights in order."""

import re
import warnings
from collections.abc import Hashable

from cliquekit._io.errors import InputError
from cliquekit._io.table import read_table
from cliquekit._io.text import read_text
from cliquekit.formats.columns import is_node_header, node_columns
from cliquekit.formats.delimited import content_and_layout, names_in, weights_in
from cliquekit.formats.listing import Listing, typed_labels


def with_node_weights(listing: Listing, content: bytes) -> Listing:
    """Replace any node weights. An edge list also gains the nodes that have no edge."""
    content, layout = content_and_layout(read_text(content), is_node_header)
    known = {*map(str, listing.labels)}
    node_column, weight_column = node_columns(layout, known)
    table = read_table(content, layout, [node_column] if node_column else [])
    weights = weights_in(table[weight_column], layout).tolist()
    if node_column is None:
        if len(weights) != len(listing.labels) or isinstance(listing.labels[0], str):
            raise InputError(
                f"{len(weights):,} weights alone do not say which of {len(listing.labels):,} nodes "
                "has which. Give a node and its weight in each row"
            )
        return listing._replace(node_weight=weights)
    weight_of: dict[str, float] = {}
    for row, name, weight in zip(table.index, names_in(table[node_column]), weights, strict=True):
        name = name if name in known else _as_id(name)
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


def _as_id(name: str) -> str:
    """Spreadsheets and NumPy may write 7 as 7.0."""
    if re.fullmatch(r"\d{1,15}\.\d+(e\+\d\d)?", name) and float(name).is_integer():
        return str(int(float(name)))
    return name
