"""A second file with node weights: a node and its weight in each row, or just weights in order."""

import re
from collections.abc import Hashable

from cliquekit._io.errors import InputError
from cliquekit._io.layout import Layout, Row
from cliquekit._io.table import read_table
from cliquekit._io.text import open_text
from cliquekit.formats.delimited import columns_like, names_in, read_layout_of, weights_in
from cliquekit.formats.listing import Listing, typed_labels

_NODE, _WEIGHT = r"(node|vertex)?(id|name|label)?", r"(node|vertex)?weights?|w|value"


def with_node_weights(listing: Listing, content: bytes) -> Listing:
    """Replace any node weights. An edge list also gains the nodes that have no edge."""
    with open_text(content) as stream:
        text = stream.read()
    content, layout = read_layout_of(text, _is_header)
    node_column, weight_column = _columns(layout)
    table = read_table(content, layout, [node_column] if node_column else [])
    weights = weights_in(table[weight_column], layout).tolist()
    if node_column is None:
        if len(weights) != len(listing.labels) or isinstance(listing.labels[0], str):
            raise InputError(
                f"{len(weights):,} weights alone do not say which of {len(listing.labels):,} nodes "
                "has which. Give a node and its weight in each row"
            )
        return listing._replace(node_weight=weights)
    known, weight_of = {*map(str, listing.labels)}, dict[str, float]()
    for row, name, weight in zip(table.index, names_in(table[node_column]), weights, strict=True):
        name = name if name in known else _as_id(name)
        if name not in known and listing.lists_all_nodes:
            raise InputError(f"row {row}: the graph has no node {name!r}")
        if weight_of.setdefault(name, weight) != weight:
            raise InputError(f"row {row}: node {name!r} already has the weight {weight_of[name]}")
    for label in (label for label in listing.labels if str(label) not in weight_of):
        raise InputError(f"node {label!r} of the graph has no weight here. Add a row for it")
    labels: list[Hashable] = [*listing.labels]
    if edgeless := [name for name in weight_of if name not in known]:
        labels = [*typed_labels([*map(str, labels), *edgeless])]
    return listing._replace(labels=labels, node_weight=[weight_of[str(v)] for v in labels])


def _as_id(name: str) -> str:
    """Spreadsheets and NumPy may write 7 as 7.0."""
    if re.fullmatch(r"\d{1,15}\.\d+(e\+\d\d)?", name) and float(name).is_integer():
        return str(int(float(name)))
    return name


def _is_header(row: Row) -> bool:
    return bool(columns_like(_WEIGHT, row))


def _columns(layout: Layout) -> tuple[str | None, str]:
    names = [name for name, cells in zip(layout.names, layout.sample, strict=True) if any(cells)]
    weight = next(iter(columns_like(_WEIGHT, names)), names[-1] if names else "")
    others = [name for name in names if name != weight]
    others = others if len(others) < 2 or not _is_header(names) else columns_like(_NODE, others)[:1]
    if not names or len(others) > 1 or (len(names) > 1 and not others):
        raise InputError(
            "expected a node and its weight in each row, or columns named id and weight"
        )
    return next(iter(others), None), weight
