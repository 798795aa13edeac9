"""Read tables of sets: a set and one of its items in each row, and perhaps the set's weight."""

import logging
import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError, prefix_errors_with
from cliquekit._io.source import ReadOptions, describe_path, open_source
from cliquekit._io.tables import Table, read_table
from cliquekit._io.tables.cells import make_cell_error, parse_whole_number
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.formats.parsed_graph import ParsedGraph, convert_to_integers_if_whole
from cliquekit.formats.tabular.columns import (
    GraphHeader,
    list_used_columns,
    match_names,
    read_name_column,
    warn_of_similar_names,
)
from cliquekit.formats.tabular.node_weights import attach_node_weights
from cliquekit.graph import Graph, SetFamily
from cliquekit.graph.weights import Weights

logger = logging.getLogger(__name__)

_SET = r"(set|subset|bid|bundle|route|shift|group|team|option)s?(id|name|no|number)?"
_ITEM = r"(item|element|member|resource|good|lot|stop|hour|slot)s?(id|name|no|number)?"
_WEIGHT = r"(set|bid)?(weight|value|price|profit|amount|score)s?|w"
_HEADER = GraphHeader(lambda row: match_names(_SET, row) and match_names(_ITEM, row))


def read_sets(
    path: str | os.PathLike[str], node_weights: str | os.PathLike[str] | None, options: ReadOptions
) -> Graph:
    """Read a table of sets, as a graph in which two sets are joined if they share no item.

    The file `node_weights`, if given, replaces any weights in the table.
    """
    with prefix_errors_with(describe_path(path)):
        table = read_table(open_source(path, options), _HEADER)
        set_column, item_column, *weight_column = columns = _choose_columns(table)
        message = "%s has %s. The sets, their items and any weights are in columns %s."
        logger.info(
            message, table.source.name, table.layout_description, join_quoted_names(columns)
        )
        sets, labels = _number_names(table, set_column, "sets")
        items, item_names = _number_names(table, item_column, "items")
        _check_first_row(table, sets, items, labels, item_names)
        parsed_graph = ParsedGraph(labels, np.zeros((0, 2), np.int64))
        if weight_column and node_weights is None:
            parsed_graph = parsed_graph._replace(
                node_weight=_read_weights(table, weight_column[0], sets)
            )
    if node_weights is not None:
        with prefix_errors_with(describe_path(node_weights)):
            parsed_graph = attach_node_weights(parsed_graph, open_source(node_weights, options))
    return Graph(labels, SetFamily.from_pairs(sets, items, len(labels)), parsed_graph.node_weight)


def _choose_columns(table: Table) -> list[str]:
    """Return the names of the set column, the item column and, if there is one, the weight column.

    Use the user's choice, or else the header's names and the columns' order. Raise InputError if
    that is ambiguous.
    """
    if user_columns := table.source.options.columns:
        return [*map(table.resolve_column, user_columns)]
    names = list_used_columns(table)
    matches_by_role = [match_names(pattern, names)[:1] for pattern in (_SET, _ITEM, _WEIGHT)]
    others = iter(name for name in names if [name] not in matches_by_role)
    columns = [matches[0] if matches else next(others, "") for matches in matches_by_role]
    has_unknown_column = table.has_header and len(names) > 2 and not all(matches_by_role[2:])
    is_in_doubt = not all(matches_by_role[:2]) and columns[:2] != [
        n for n in names if n in columns[:2]
    ]
    if (
        "" in columns[:2]
        or is_in_doubt
        or has_unknown_column
        or (len(names) > 3 and not all(matches_by_role))
    ):
        raise InputError(
            f"each row needs a set, one of its items and perhaps the set's weight, but the columns "
            f"are {join_quoted_names(names)}. Give --columns SET,ITEM[,WEIGHT], or --separator"
        )
    return [name for name in columns if name]


def _number_names(
    table: Table, column: str, kind: str
) -> tuple[NDArray[np.int64], list[str] | list[int]]:
    """Return a number from 0 for each row's name in `column`, and the distinct names in that order.

    Integer names are sorted. Others are numbered in the order in which they first occur.
    """
    codes, names = pd.factorize(read_name_column(table, column))
    numbers = [parse_whole_number(name, table.decimal_mark) for name in names]
    if None in numbers:
        warn_of_similar_names(names, kind)
        return codes, names.tolist()
    merged, distinct = pd.factorize(np.array(numbers, object), sort=True)  # 7 and 7.0 are one
    return merged[codes], distinct.tolist()


def _check_first_row(
    table: Table,
    sets: NDArray[np.int64],
    items: NDArray[np.int64],
    labels: Sequence[object],
    item_names: Sequence[object],
) -> None:
    """Raise InputError if the first row could be either a set or a header with unknown names.

    That is so if neither of its cells occurs again, and its set's name is unlike the others.
    """
    if table.has_header or table.source.options.header is not None or len(table.names) > 2:
        return
    first, *others = (re.sub(r"^.$|\d", "", str(label)) for label in labels)
    reappears = (sets[1:] == sets[0]).any() or (items[1:] == items[0]).any()
    if others and first not in others and not reappears:
        raise InputError(
            f"row {table.frame.index[0]}: {join_quoted_names([labels[0], item_names[0]])} could "
            "be a header, or a set and its only item. Give --header or --no-header"
        )


def _read_weights(table: Table, column: str, sets: NDArray[np.int64]) -> Weights:
    """Return each set's weight, which may stand in one of its rows or be repeated in several.

    Raise InputError if a set has none, or two different ones.
    """
    is_whole = pd.api.types.is_integer_dtype(table.frame[column])
    numbers = table.frame[column].to_numpy() if is_whole else table.read_as_numbers(column)
    weights = pd.Series(numbers).groupby(sets).first().to_numpy()
    if (is_missing := np.isnan(weights[sets])).any():
        raise make_cell_error(
            table.read_as_text(column), is_missing, "is no number, but its set needs a weight"
        )
    if (differs := ~np.isnan(numbers) & (numbers != weights[sets])).any():
        fault = "differs from its set's weight in an earlier row. A set has one weight"
        raise make_cell_error(table.read_as_text(column), differs, fault)
    return convert_to_integers_if_whole(weights)
