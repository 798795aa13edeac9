"""Edge lists: two nodes and perhaps a weight in each row of a table."""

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

from cliquekit._io.source import Source
from cliquekit._io.tables import Table, read_table
from cliquekit._io.tables.cells import is_number, whole_number
from cliquekit._io.tables.table import listed
from cliquekit.formats import adjacency_table
from cliquekit.formats.columns import (
    EDGE_HEADER,
    edge_weight_column,
    end_columns,
    names_in,
    warn_of_near_twins,
    weights_in,
)
from cliquekit.formats.conventions import check_edge_count
from cliquekit.formats.count_line import add_counted_nodes, take_count_line
from cliquekit.formats.listing import Listing, are_whole, listing_of_ids

logger = logging.getLogger(__name__)

_KONECT = re.compile(r"% a?sym (?P<kind>\w+).*\n(% (?P<edges>\d{1,20}) \d)?")
_SNAP = re.compile(r"^# Nodes: \d+ Edges: (?P<edges>\d{1,20})", re.MULTILINE)
# networkx writes an edge's attributes after its nodes, as a dict.
_ATTRIBUTES = re.compile(
    r"^( *+[^{\s,;]++[ \t,;][^{\n]+?)([ \t,;])\{(|['\"].*:.*)\}$", re.MULTILINE
)
_WEIGHT_ATTRIBUTE = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?([^,()}]+)""", re.IGNORECASE)
_MAX_COMPARED_NAMES = 10_000


def read(source: Source) -> Listing:
    opening, columns = source.opening(), source.options.columns
    if "\0" not in opening and _ATTRIBUTES.search(opening):
        text = _ATTRIBUTES.sub(_with_weight_only, source.text())
        source = replace(
            source, content=text.encode(), options=replace(source.options, encoding=None)
        )
    table, konect = read_table(source, EDGE_HEADER), _KONECT.match(opening)
    if konect and not columns:  # its fourth column is a time
        columns = table.names[: 2 if konect["kind"] == "unweighted" else 3]
    if not columns and adjacency_table.recognises(table):
        return adjacency_table.read(table)
    chosen = [*map(table.column, columns or ())]
    ends, others = (chosen[:2], chosen[2:]) if chosen else end_columns(table)
    logger.info("%s has %s. The nodes are in columns %s.", source.name, table.form, listed(ends))
    if (counted := konect or _SNAP.search(opening)) and counted["edges"]:
        check_edge_count(int(counted["edges"]), len(table.frame))
    n_nodes = take_count_line(table, ends)
    edge_weight = partial(_weights, table, others, is_given=bool(chosen)) if others else None
    listing = add_counted_nodes(_listing_of(table, ends), n_nodes)
    return listing._replace(edge_weight=edge_weight, edge_lines=table.frame.index)


def _with_weight_only(edge: re.Match[str]) -> str:
    weight = _WEIGHT_ATTRIBUTE.search(edge[3])
    return edge[1] + edge[2] + weight[1] if weight else edge[1]


def _weights(table: Table, others: list[str], *, is_given: bool) -> NDArray[Any] | None:
    if (name := others[0] if is_given else edge_weight_column(table, others)) is None:
        return None
    logger.info("The edge weights are in column %r.", name)
    return weights_in(table, name)


def _listing_of(table: Table, ends: list[str]) -> Listing:
    """Integers are put in order, and other names stay in the order in which they first come."""
    if not any(map(table.is_text, ends)) and are_whole(ids := table.frame[ends].to_numpy()):
        listing = listing_of_ids(ids)
    else:
        indices, names = pd.factorize(np.column_stack([names_in(table, e) for e in ends]).ravel())
        listing = Listing(names.tolist(), indices.reshape(-1, 2), lists_all_nodes=False)
        numbers = [whole_number(name, table.decimal_mark) for name in names]
        if None in numbers:
            _warn_of_odd_names(names.tolist(), listing, table)
            return listing
        listing = listing_of_ids(np.array(numbers, object)[listing.pairs])
    if found := re.search(r"(?m)^\d\.\d{1,5}E\+1\d", table.source.opening()):
        message = f"a spreadsheet seems to have rounded ids, as in {found[0]}"
        warnings.warn(f"{message}, so different nodes may have become one", stacklevel=2)
    return listing


def _warn_of_odd_names(names: Sequence[str], listing: Listing, table: Table) -> None:
    pairs, is_guessed = listing.pairs, table.source.options.header is None
    if is_guessed and not table.has_header and len(pairs) > 2 and pairs[1:].min() > pairs[0].max():
        warnings.warn(
            f"row {table.frame.index[0]} is read as an edge between {names[0]!r} and "
            f"{names[pairs[0, 1]]!r}. If it is a header, give --header",
            stacklevel=2,
        )
    names = names[:_MAX_COMPARED_NAMES]
    words = [name for name in names if not is_number(name)]
    if len(words) in (1, 2) and len(names) - len(words) > 2:
        message = f"{words[0]!r} is read as a node, among numbered ones"
        warnings.warn(f"{message}. If it is a title or a total, delete its row", stacklevel=2)
    warn_of_near_twins(names, "nodes")
