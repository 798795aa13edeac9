"""Which columns of an edge list or a list of weights hold the nodes, and which the weights."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.tables import Table
from cliquekit._io.tables.cells import canonical, cell_error, is_number, is_word
from cliquekit._io.tables.header import Row, column_of, recurs
from cliquekit._io.tables.table import UNNAMED, listed
from cliquekit.formats.listing import as_integers_if_whole

_STEM = "(node|vertex|id|name|user|person|item|word|gene|protein|author|v)"
# From the surest names of the two ends to the least sure.
_ENDS = (
    (r"(source|src|from)(node|vertex)?(id)?", r"(target|tgt|dst|dest|to)(node|vertex)?(id)?"),
    (r"(start|origin)(node|id)?", r"(end|destination)(node|id)?"),
    (f"{_STEM}[1a]", f"{_STEM}[2b]"),
    ("[ui]", "[vj]"),
)
_NODE = r"node|vertex|(node|vertex)?(id|name|label)"
_EDGE_WEIGHT = r"(edge)?weights?|w|value"
_NODE_WEIGHT = r"(node|vertex)?weights?|w|value"
# The last word of a name, where "paid" is one word and "edgeId" two.
_NO_WEIGHT = re.compile(
    rf"(.* )?(({_STEM}|edge|link|row)?id|\w*(time|timestamp|year|type|label)|date|key|index|at|ts"
    "|created|updated|since|when|epoch|day|month)"
)
_N_COMPARED_ROWS = 10_000
_UNIX_TIMES = (1e9, 2.2e9)  # from 2001 to 2039
_PUNCTUATED_NAME = re.compile(r"[(\[]\d+|\d+[)\]:,]|<?-+>|--")


class GraphHeader(NamedTuple):
    """Any word can name a node. So a first row is data, unless it shows otherwise."""

    is_named: Callable[[Row], object]

    def knows(self, row: Row, below: list[Row]) -> bool:
        if not self.is_named(row) or any(map(is_number, row)):
            return False
        # Single letters, such as u and v, are as likely to be nodes.
        return min(map(len, filter(None, row))) > 1 or not recurs(row, below)

    def prefers_header(self, row: Row, below: list[Row]) -> bool:
        if row[0].startswith(("#", "%")) or not below:
            return False
        heads_a_matrix = len(row) > 3 and row[1:4] == column_of(below[:3], 0)
        if (heads_a_matrix and not is_number(row[0])) or (not row[0] and all(row[1:])):
            return True
        has_word_over_numbers = any(
            is_word(cell) and all(map(is_number, column_of(below, place)))
            for place, cell in enumerate(row)
        )
        return has_word_over_numbers and not (all(map(is_number, row[:2])) or recurs(row, below))


EDGE_HEADER = GraphHeader(lambda row: _named_ends(row))
NODE_HEADER = GraphHeader(lambda row: named_like(f"{_NODE}|{_NODE_WEIGHT}", row))


def end_columns(table: Table) -> tuple[list[str], list[str]]:
    """Name the two columns of nodes, and those that are left."""
    names = used_columns(table)
    if not (ends := _named_ends(names)):
        if len(names) > 2 and named_like("id|index", names[:1]):
            names = names[1:]
        if len(names) not in (2, 3):
            advice = "--separator" if len(names) < 2 else "--columns SOURCE,TARGET[,WEIGHT]"
            if len(names) > 3 and abs(len(names) - len(table.frame)) < 2:
                advice += ". A matrix needs the same names on top and at the side"
            raise InputError(
                f"row {table.frame.index[0]}: an edge list has two nodes and perhaps a weight in "
                f"each row, not {len(names)} cells. Give --format for another format, or {advice}"
            )
        ends = [name for name in names if name not in named_like(_EDGE_WEIGHT, names)[:1]][:2]
        if len(ends) < 2:
            raise InputError("a second column of nodes is missing. Name both with --columns")
        if len(names) == 3 and ends == names[:2] and _may_end_in_nodes(table, names):
            raise InputError(
                f"column {names[2]!r} seems to hold nodes, and no weights. Name the two columns "
                "of nodes, as in --columns 1,3 or --columns 1,2"
            )
    return ends, [name for name in names if name not in ends]


def _may_end_in_nodes(table: Table, names: list[str]) -> bool:
    """Whether the last of three columns may hold the second node, as after a kind of edge."""
    if named_like(_EDGE_WEIGHT, names[2:]) or not any(map(table.is_text, names[1:])):
        return False
    first, middle, last = ({*table.text(name).iloc[:_N_COMPARED_ROWS]} for name in names)
    is_named = (
        sum(is_word(cell) and not re.match(r"[-+.\d]", cell) for cell in last) > len(last) / 2
    )
    if is_named and not table.has_header:
        return True
    is_middle_a_kind = all(map(is_word, middle)) and not first & middle
    return is_middle_a_kind and bool(first & last) and (is_named or len(middle) < len(last))


def edge_weight_column(table: Table, names: list[str]) -> str | None:
    """The column that is named so, or else the only one that could be."""
    if named := named_like(_EDGE_WEIGHT, names):
        return named[0]
    options = [name for name in names if _could_be_weights(table, name)]
    if len(options) != 1:
        warnings.warn(
            f"the edges have no weights: no column is named weight, only {listed(names)}. To use "
            "one, give --columns SOURCE,TARGET,WEIGHT",
            stacklevel=2,
        )
        return None
    if _look_like_times(table.numbers(options[0])):
        doubt = (
            f"column {options[0]!r} could hold weights or time stamps. Give --columns with two "
            "columns to leave it out, or with three to use it"
        )
        if table.has_header:
            raise InputError(doubt)
        warnings.warn(doubt, stacklevel=2)  # a third column is the weight by convention
    return options[0]


def node_columns(table: Table, known_nodes: set[str]) -> tuple[str | None, str]:
    """Name the column of nodes, if there is one, and that of weights."""
    names = used_columns(table)
    if len(names) == 1:
        return None, names[0]
    weights = named_like(_NODE_WEIGHT, names)[:1]
    others = [name for name in names if name not in weights]
    nodes = named_like(_NODE, others)
    if len(names) != 2 and not (weights and nodes):
        raise InputError("expected a node and its weight in each row, or the columns id and weight")
    node = max(nodes or others[:1], key=lambda name: len(known_nodes & {*table.text(name)}))
    return node, next(name for name in weights + names if name != node)


def weights_in(table: Table, name: str) -> NDArray[Any]:
    if pd.api.types.is_integer_dtype(table.frame[name]):
        return np.asarray(table.frame[name])
    numbers = table.numbers(name)
    if (is_gap := np.isnan(numbers)).any():
        raise cell_error(table.text(name), is_gap, "is no number, but a weight must be")
    return as_integers_if_whole(numbers)


def names_in(table: Table, name: str) -> NDArray[Any]:
    column = table.text(name)
    codes, spellings = pd.factorize(column)
    names = np.array([*map(canonical, spellings)], object)
    if (is_empty := names == "").any():
        raise cell_error(column, is_empty[codes], "is empty, but a node is needed here")
    if (is_odd := np.array([*map(bool, map(_PUNCTUATED_NAME.fullmatch, names))])).any():
        fault = "is no plain name. Write just the nodes, with no brackets, colons or arrows"
        raise cell_error(column, is_odd[codes], fault)
    return np.asarray(names[codes])


def warn_of_near_twins(names: Iterable[str], kind: str) -> None:
    """Warn of the first two names that differ only as a slip in typing would make them."""
    spellings: dict[str, str] = {}
    for word in (name for name in names if len(name) > 1 or not name.isascii() or name.isdigit()):
        key = re.sub(r"\.$| +# \D.*", "", unicodedata.normalize("NFKC", word).casefold())
        if (other := spellings.setdefault(key, word)) != word:
            warnings.warn(f"{other!r} and {word!r} count as two {kind}", stacklevel=2)
            return


def _could_be_weights(table: Table, name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    has_numbers = not table.is_text(name) or any(map(is_number, table.frame[name].unique()))
    is_plausible = has_numbers and not (_NO_WEIGHT.fullmatch(words) or table.is_empty(name))
    return is_plausible or not table.has_header


def _look_like_times(numbers: NDArray[np.float64]) -> bool:
    low, high = _UNIX_TIMES
    is_in_range = (low < np.median(numbers) / unit < high for unit in (1, 1e3, 1e6, 1e9))
    return any(is_in_range) and bool((numbers % 100_000).any())


def _named_ends(names: Row) -> Row:
    pairs = (named_like(source, names)[:1] + named_like(to, names)[:1] for source, to in _ENDS)
    return next((pair for pair in pairs if len(pair) == 2), [])


def named_like(pattern: str, names: Row) -> Row:
    """Those that match, whatever their case and punctuation; the longest first."""
    found = (name for name in names if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower())))
    return sorted(found, key=len, reverse=True)


def used_columns(table: Table) -> Row:
    """Without those that are empty, or that number the rows for pandas or R."""
    named = {name for name in table.names if table.has_header and not name.startswith(UNNAMED)}
    used = [name for name in table.names if name in named or not table.is_empty(name)]
    return used[1:] if len(used) > 2 and used[0] == f"{UNNAMED}0" else used
