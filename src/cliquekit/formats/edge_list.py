"""Edge lists: two nodes and perhaps a weight in each row."""

import logging
import re
import warnings

import numpy as np
import pandas as pd

from cliquekit._io.errors import InputError
from cliquekit._io.layout import Layout, Row
from cliquekit._io.numbers import is_number
from cliquekit._io.table import read_table
from cliquekit._io.text import open_text
from cliquekit.formats.conventions import check_edge_count
from cliquekit.formats.delimited import (
    columns_like,
    names_in,
    read_layout_of,
    used_columns,
    weights_in,
)
from cliquekit.formats.listing import Listing, are_whole, listing_of_ids, typed_labels

logger = logging.getLogger(__name__)

_STEM = "(node|vertex|id|name|user|person|item|word|gene|protein|author|v)"
# From the surest names of the two ends to the least sure.
_ENDS = (
    (r"(source|src|from)(node|vertex)?(id)?", r"(target|tgt|dst|dest|to)(node|vertex)?(id)?"),
    (r"(start|origin)(node|id)?", r"(end|destination)(node|id)?"),
    (f"{_STEM}[1a]", f"{_STEM}[2b]"),
    ("[ui]", "[vj]"),
)
_WEIGHT = r"(edge)?weights?|w|value"
_NO_WEIGHT = r".*(id|time|timestamp|date|year|type|label|key)|unnamed\d+|index"
# As SNAP and KONECT count their edges, and as some programs do in the first line.
_COUNT_COMMENT = re.compile(r"(?m)^# Nodes: \d+ Edges: (\d{1,20})|\A% a?sym .*\n% (\d{1,20}) \d")
_COUNT_LINE = re.compile(r"(?:\s|[#%].*\n)*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?=\n)", re.ASCII)
_WEIGHT_ATTRIBUTE = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?([^,()}]+)""", re.IGNORECASE)


def read(content: bytes) -> Listing:
    with open_text(content) as stream:
        text = stream.read()
    if "}" in text:
        text = "\n".join(map(_without_attributes, text.split("\n")))
    declared = _COUNT_COMMENT.search(text, endpos=10_000)
    content, layout = read_layout_of(_without_count_line(text), _is_header)
    ends, weight = _columns(layout)
    # Ids are read as numbers where that is safe, since it is several times faster.
    table = read_table(content, layout, ends if _has_padded_numbers(content) else ())
    if are_whole(table[ends].to_numpy()):
        listing = listing_of_ids(table[ends].to_numpy())
        if not all(pd.api.types.is_integer_dtype(table[name]) for name in ends):
            _check_not_rounded(content)
    else:
        table = read_table(content, layout, ends)
        listing = _listing_of_names(table[ends], layout)
    if declared:
        check_edge_count(int(declared[1] or declared[2]), len(table))
    edge_weight = None if weight is None else weights_in(table[weight], layout)
    return listing._replace(edge_weight=edge_weight, edge_lines=table.index)


def _without_attributes(line: str) -> str:
    """networkx writes them after the nodes, as a dict."""
    nodes, _, attributes = line.partition("{")
    if not (line.endswith("}") and nodes[-1:] in tuple(" \t,;")):
        return line
    found = _WEIGHT_ATTRIBUTE.search(attributes)
    return nodes + found[1] if found else nodes[:-1]


def _check_not_rounded(content: bytes) -> None:
    if found := re.search(rb"(?m)^\d\.\d{1,5}E\+1\d", content):
        message = f"a spreadsheet seems to have rounded ids, as in {found[0].decode()}"
        warnings.warn(f"{message}, so different nodes may have become one", stacklevel=2)


def _has_padded_numbers(content: bytes) -> bool:
    return re.search(rb"0(?<![\d.+-]0)\d|\+(?<![eE]\+)", content) is not None


def _without_count_line(text: str) -> str:
    counts = _COUNT_LINE.match(text)
    if counts is None:
        return text
    (n_nodes, n_edges), rest = map(int, counts.groups()), text[counts.end() :]
    rows = [line.split() for line in rest[:100_000].split("\n")[:-1] if line.strip()]
    ids = [word for row in rows for word in row[:2]]
    if not ids or not all(
        word.isdecimal() and len(word) < 20 and int(word) <= n_nodes for word in ids
    ):
        return text
    n_rows = len(re.findall(r"\n[ \t]*\d", rest))
    is_narrower = all(len(row) == 3 for row in rows)
    if is_narrower and n_edges > n_rows:
        check_edge_count(n_edges, n_rows)
    if n_edges == n_rows and (is_narrower or n_edges > n_nodes):
        return "\n" * counts[0].count("\n") + rest
    if n_edges == n_rows or n_edges > max(2 * n_nodes, n_rows):
        warnings.warn(
            f"the first line is read as an edge. If it counts {n_nodes:,} nodes and {n_edges:,} "
            f"edges, delete it; {n_rows:,} rows follow",
            stacklevel=2,
        )
    return text


def _is_header(row: Row) -> bool:
    return bool(_named_ends(row)) and not any(map(is_number, row))


def _named_ends(names: Row) -> Row:
    pairs = (columns_like(source, names)[:1] + columns_like(to, names)[:1] for source, to in _ENDS)
    return next((pair for pair in pairs if len(pair) == 2), [])


def _columns(layout: Layout) -> tuple[list[str], str | None]:
    """Name the two columns of nodes, and that of weights if there is one."""
    names = used_columns(layout)
    if not (ends := _named_ends(names)):
        names = names[1:] if len(names) > 2 and columns_like("id|index", names[:1]) else names
        if len(names) not in (2, 3):
            raise InputError(
                f"row {layout.n_lines_before + 1}: an edge list has two nodes and perhaps a weight "
                f"in each row, not {len(names)} cells. Name its columns source, target and weight; "
                "or, if it is in another format, say which"
            )
        weights = columns_like(_WEIGHT, names)[:1]
        if len(ends := [name for name in names if name not in weights][:2]) < 2:
            raise InputError(f"row {layout.n_lines_before}: a second column of nodes is missing")
    others = [name for name in names if name not in ends]
    if not layout.has_header or columns_like(_WEIGHT, others):
        return ends, next(iter(columns_like(_WEIGHT, others) or others), None)
    options = [name for name in others if name not in columns_like(_NO_WEIGHT, others)]
    options = [n for n in options if any(map(is_number, layout.sample[layout.names.index(n)]))]
    if len(options) == 1:
        logger.info("Edge weights come from the column %r.", options[0])
        return ends, options[0]
    if others:
        message = f"the edges have no weights: no column is named weight, only {', '.join(others)}"
        warnings.warn(message, stacklevel=2)
    return ends, None


def _listing_of_names(ends: pd.DataFrame, layout: Layout) -> Listing:
    """Integers are put in order, and other names stay in the order in which they first come."""
    indices, names = pd.factorize(np.column_stack([names_in(ends[name]) for name in ends]).ravel())
    labels, pairs = typed_labels(names.tolist()), indices.reshape(-1, 2).astype(np.int64)
    if isinstance(labels[0], int):
        return listing_of_ids(np.array(labels, object)[pairs])
    if not layout.has_header and len(pairs) > 2 and pairs[1:].min() > pairs[0].max():
        warnings.warn(
            f"row {ends.index[0]} is read as an edge between {labels[0]!r} and "
            f"{labels[pairs[0, 1]]!r}. If it is a header, name the columns source and target",
            stacklevel=2,
        )
    words = [name for name in names[:10_000] if not is_number(name)]
    if 0 < len(words) <= 2 < min(len(names), 10_000) - len(words):
        warnings.warn(
            f"{words[0]!r} is read as a node, among numbered ones. If it is a title or a total, "
            "delete its row",
            stacklevel=2,
        )
    return Listing(labels, pairs, lists_all_nodes=False)
