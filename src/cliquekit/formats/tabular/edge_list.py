"""Read edge lists: two nodes and perhaps a weight in each row of a table."""

import logging
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables import Table, read_table
from cliquekit._io.tables.cells import is_number, parse_whole_number
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.formats.parsed_graph import ParsedGraph, convert_id_pairs, is_all_whole
from cliquekit.formats.parsing import check_edge_count
from cliquekit.formats.tabular import adjacency_table
from cliquekit.formats.tabular.columns import (
    EDGE_HEADER,
    choose_edge_weight_column,
    choose_end_columns,
    is_numbered_like,
    read_name_column,
    read_weight_column,
    warn_of_similar_names,
)
from cliquekit.formats.tabular.count_line import add_counted_nodes, pop_count_line
from cliquekit.graph.conversions import Pairs

logger = logging.getLogger(__name__)

# The comments with which the KONECT and SNAP collections start their files.
_KONECT = re.compile(r"% a?sym (?P<kind>\w+).*\n(% (?P<edges>\d{1,20}) \d)?")
_SNAP = re.compile(r"^# Nodes: \d+ Edges: (?P<edges>\d{1,20})", re.MULTILINE)
# networkx writes an edge's attributes after its nodes, as a dict.
_ATTRIBUTES = re.compile(
    r"^( *+[^{\s,;]++[ \t,;][^{\n]+?)([ \t,;])\{(|['\"].*:.*)\}$", re.MULTILINE
)
_WEIGHT_ATTRIBUTE = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?([^,()}]+)""", re.IGNORECASE)
_MAX_COMPARED_NAMES = 10_000


def read(source: Source) -> ParsedGraph:
    """Parse a table of edges, or an adjacency matrix if the table turns out to be one."""
    start, columns = source.read_start(), source.options.columns
    if "\0" not in start and _ATTRIBUTES.search(start):
        text = _ATTRIBUTES.sub(_replace_attributes_by_weight, source.read_text())
        source = replace(
            source, content=text.encode(), options=replace(source.options, encoding=None)
        )
    table, konect = read_table(source, EDGE_HEADER), _KONECT.match(start)
    if konect and not columns:  # ignore KONECT's fourth column, which is a time
        columns = table.names[: 2 if konect["kind"] == "unweighted" else 3]
    if not columns and adjacency_table.is_adjacency_matrix(table):
        return adjacency_table.read(table)
    user_columns = [*map(table.resolve_column, columns or ())]
    ends, others = (
        (user_columns[:2], user_columns[2:]) if user_columns else choose_end_columns(table)
    )
    logger.info(
        "%s has %s. The nodes are in columns %s.",
        source.name,
        table.layout_description,
        join_quoted_names(ends),
    )
    if (count_comment := konect or _SNAP.search(start)) and count_comment["edges"]:
        check_edge_count(int(count_comment["edges"]), len(table.frame))
    n_nodes = pop_count_line(table, ends)
    edge_weight = partial(_read_edge_weights, table, ends, others) if others else None
    parsed_graph = add_counted_nodes(_read_edges(table, ends), n_nodes)
    return parsed_graph._replace(edge_weight=edge_weight, edge_lines=table.frame.index)


def _replace_attributes_by_weight(edge: re.Match[str]) -> str:
    """Rewrite a matched networkx line `u v {attributes}` as `u v weight`, or just `u v`."""
    weight = _WEIGHT_ATTRIBUTE.search(edge[3])
    return edge[1] + edge[2] + weight[1] if weight else edge[1]


def _read_edge_weights(table: Table, ends: list[str], others: list[str]) -> NDArray[Any] | None:
    """Read the edge weights from one of the columns `others`, or return None if none holds them.

    If the user chose the columns, use the first of `others`. Otherwise guess.
    """
    is_chosen = table.source.options.columns
    name = others[0] if is_chosen else choose_edge_weight_column(table, ends, others)
    if name is None:
        return None
    logger.info("The edge weights are in column %r.", name)
    return read_weight_column(table, name)


def _read_edges(table: Table, ends: list[str]) -> ParsedGraph:
    """Read the two node columns `ends` as a ParsedGraph without weights.

    Integer nodes are sorted. Other names stay in the order in which they first occur.
    """
    if not any(map(table.is_text, ends)) and is_all_whole(ids := table.frame[ends].to_numpy()):
        parsed_graph = convert_id_pairs(ids)
    else:
        indices, names = pd.factorize(
            np.column_stack([read_name_column(table, e) for e in ends]).ravel()
        )
        parsed_graph = ParsedGraph(names.tolist(), indices.reshape(-1, 2), lists_all_nodes=False)
        numbers = [parse_whole_number(name, table.decimal_mark) for name in names]
        if None in numbers:
            _check_first_row(table, ends, names.tolist(), parsed_graph.pairs)
            _warn_of_suspicious_names(names.tolist())
            return parsed_graph
        parsed_graph = convert_id_pairs(np.array(numbers, object)[parsed_graph.pairs])
    if rounded_id := re.search(r"(?m)^\d\.\d{1,5}E\+1\d", table.source.read_start()):
        message = f"a spreadsheet seems to have rounded ids, as in {rounded_id[0]}"
        warnings.warn(f"{message}, so different nodes may have become one", stacklevel=2)
    return parsed_graph


def _check_first_row(table: Table, ends: list[str], names: list[str], pairs: Pairs) -> None:
    """Raise InputError if the first row could be either a header or an edge.

    `names` are the nodes in the order in which they first occur, and `pairs` index them.
    """
    if table.source.options.header is not None:
        return
    if table.has_header:
        cells, is_in_doubt = ends, len(table.names) == 2 and {*ends} <= {*names}
    else:
        cells = [names[node] for node in pairs[0]]
        later_pairs = pairs[(pairs != pairs[0]).any(axis=1)]  # joined files repeat their header
        is_isolated = len(later_pairs) > 0 and later_pairs.min() > pairs[0].max() == 1
        is_in_doubt = is_isolated and not _starts_like_an_edge(table, ends, names)
    if is_in_doubt:
        raise InputError(
            f"the first row, {join_quoted_names(cells)}, could be a header or an edge. Give "
            "--header or --no-header"
        )


def _starts_like_an_edge(table: Table, ends: list[str], names: list[str]) -> bool:
    """Return whether the first row, whose nodes are the first two `names`, resembles the others."""
    first_names, later_names = names[:2], names[2:_MAX_COMPARED_NAMES]
    if first_names == ["0", "1"] and not any(map(is_number, later_names)):
        return False  # pandas numbers the columns that have no names
    is_lettered = all(len(name) == 1 and name.isalpha() for name in names)
    return (
        (is_lettered and min(names) in first_names)
        or is_numbered_like(first_names, later_names)
        or any(_starts_with_data(table, name) for name in table.names if name not in ends)
    )


def _starts_with_data(table: Table, name: str) -> bool:
    """Return whether a column's first cell is a number or a date, or comes again below."""
    cells = table.read_as_text(name)[~table.frame.duplicated()]
    first = cells.iloc[0]
    return bool(first) and (is_number(first) or first[0].isdigit() or (cells == first).sum() > 1)


def _warn_of_suspicious_names(names: Sequence[str]) -> None:
    """Warn of node names that may be a misread title or total, or a typing mistake."""
    names = names[:_MAX_COMPARED_NAMES]
    words = [name for name in names if not is_number(name)]
    if len(words) in (1, 2) and len(names) - len(words) > 2:
        message = f"{words[0]!r} is read as a node, among numbered ones"
        warnings.warn(f"{message}. If it is a title or a total, delete its row", stacklevel=2)
    warn_of_similar_names(names, "nodes")
