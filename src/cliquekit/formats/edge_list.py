"""Edge lists: two nodes and perhaps a weight in each row."""

import re
import warnings

import numpy as np
import pandas as pd

from cliquekit._io.layout import Layout
from cliquekit._io.numbers import is_number
from cliquekit._io.table import read_table
from cliquekit._io.text import read_text
from cliquekit.formats.columns import edge_columns, is_edge_header
from cliquekit.formats.conventions import check_edge_count
from cliquekit.formats.counts import edge_count_in_comments, without_count_line
from cliquekit.formats.delimited import content_and_layout, names_in, weights_in
from cliquekit.formats.listing import Listing, are_whole, listing_of_ids, typed_labels

_WEIGHT_ATTRIBUTE = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?([^,()}]+)""", re.IGNORECASE)
# As in 007 or +7, which name other nodes than 7 does.
_PADDED_NUMBER = re.compile(rb"0(?<![\d.+-]0)\d|\+(?<![eE]\+)")


def read(content: bytes) -> Listing:
    text = read_text(content)
    if "}" in text:
        text = "\n".join(map(_without_attributes, text.split("\n")))
    content, layout = content_and_layout(without_count_line(text), is_edge_header)
    ends, weight = edge_columns(layout)
    table = _read_rows(content, layout, ends)
    if all(map(pd.api.types.is_numeric_dtype, table[ends].dtypes)):
        listing = listing_of_ids(table[ends].to_numpy())
        if any(map(pd.api.types.is_float_dtype, table[ends].dtypes)):
            _warn_of_rounded_ids(content)
    else:
        listing = _listing_of_names(table[ends], layout)
    check_edge_count(edge_count_in_comments(text), len(table))
    edge_weight = None if weight is None else weights_in(table[weight], layout)
    return listing._replace(edge_weight=edge_weight, edge_lines=table.index)


def _read_rows(content: bytes, layout: Layout, ends: list[str]) -> pd.DataFrame:
    """`ends` come as whole numbers where that is safe, which is several times faster than text."""
    first_edge = [cell for name in ends for cell in layout.sample_of(name)[:1]]
    if all(map(is_number, first_edge)) and not _PADDED_NUMBER.search(content):
        table = read_table(content, layout, text_columns=())
        if are_whole(table[ends].to_numpy()):
            return table
    return read_table(content, layout, text_columns=ends)


def _without_attributes(line: str) -> str:
    """networkx writes them after the nodes, as a dict."""
    nodes, _, attributes = line.partition("{")
    if not (line.endswith("}") and nodes.endswith((" ", "\t", ",", ";"))):
        return line
    found = _WEIGHT_ATTRIBUTE.search(attributes)
    return nodes + found[1] if found else nodes[:-1]


def _warn_of_rounded_ids(content: bytes) -> None:
    if found := re.search(rb"(?m)^\d\.\d{1,5}E\+1\d", content):
        message = f"a spreadsheet seems to have rounded ids, as in {found[0].decode()}"
        warnings.warn(f"{message}, so different nodes may have become one", stacklevel=2)


def _listing_of_names(ends: pd.DataFrame, layout: Layout) -> Listing:
    """Integers are put in order, and other names stay in the order in which they first come."""
    indices, names = pd.factorize(np.column_stack([names_in(ends[name]) for name in ends]).ravel())
    labels, pairs = typed_labels(names.tolist()), indices.reshape(-1, 2).astype(np.int64)
    if isinstance(labels[0], int):
        return listing_of_ids(np.array(labels, object)[pairs])
    is_first_edge_apart = len(pairs) > 2 and pairs[1:].min() > pairs[0].max()
    if is_first_edge_apart and not layout.has_header:
        warnings.warn(
            f"row {ends.index[0]} is read as an edge between {labels[0]!r} and "
            f"{labels[pairs[0, 1]]!r}. If it is a header, name the columns source and target",
            stacklevel=2,
        )
    sampled = names[:10_000]
    words = [name for name in sampled if not is_number(name)]
    if len(words) in (1, 2) and len(sampled) - len(words) > 2:
        warnings.warn(
            f"{words[0]!r} is read as a node, among numbered ones. If it is a title or a total, "
            "delete its row",
            stacklevel=2,
        )
    return Listing(labels, pairs, lists_all_nodes=False)
