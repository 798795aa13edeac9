"""Choose and read the columns of nodes and of weights, in an edge list or a list of weights."""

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
from cliquekit._io.tables.cells import is_number, is_word, make_cell_error, normalise_cell_text
from cliquekit._io.tables.header import Row, get_column_cells, reappears_below
from cliquekit._io.tables.table import UNNAMED, join_quoted_names
from cliquekit.formats.parsed_graph import convert_to_integers_if_whole
from cliquekit.formats.time_stamps import is_like_time_stamps

_NODE_WORD = "(node|vertex|id|name|user|person|item|word|gene|protein|author|v)"
# Patterns for the names of an edge's source and target columns, the most certain first.
_END_NAME_PATTERNS = (
    (r"(source|src|from)(node|vertex)?(id)?", r"(target|tgt|dst|dest|to)(node|vertex)?(id)?"),
    (r"(start|origin)(node|id)?", r"(end|destination)(node|id)?"),
    (f"{_NODE_WORD}[1a]", f"{_NODE_WORD}[2b]"),
    ("[ui]", "[vj]"),
)
_NODE = r"node|vertex|(node|vertex)?(id|name|label)"
_EDGE_WEIGHT = r"(edge)?weights?|w|value"
_NODE_WEIGHT = r"(node|vertex)?weights?|w|value"
# Names whose last word shows an id, a time or a label. "edgeId" counts as two words, "paid" as one.
_NO_WEIGHT = re.compile(
    rf"(.* )?(({_NODE_WORD}|edge|link|row)?id|\w*(time|timestamp|year|type|label)|date|key|index"
    "|at|ts|created|updated|since|when|epoch|day|month)"
)
_N_COMPARED_ROWS = 10_000
_PUNCTUATED_NAME = re.compile(r"[(\[]\d+|\d+[)\]:,]|<?-+>|--")


class GraphHeader(NamedTuple):
    """The rule for whether a row of a graph's table is its header.

    Any word can name a node, so a first row counts as data unless something shows otherwise.
    """

    has_expected_names: Callable[[Row], object]

    def has_known_names(self, row: Row, below: list[Row]) -> bool:
        """Return whether the row has the expected column names, such as source and target."""
        if not self.has_expected_names(row) or any(map(is_number, row)):
            return False
        other_cells = (cell for other in below if other != row for cell in other)
        if is_numbered_like([*filter(None, row)], other_cells):  # such as v1 and v2 above v3
            return False
        # Single letters, such as u and v, are as likely to be nodes.
        return min(map(len, filter(None, row))) > 1 or not reappears_below(row, below)

    def prefers_header(self, row: Row, below: list[Row]) -> bool:
        """Return whether a first row of unknown names still looks like a header.

        It does if it heads a matrix, lacks only its first cell, or has a word over numbers.
        """
        if row[0].startswith(("#", "%")) or not below:
            return False
        heads_a_matrix = len(row) > 3 and row[1:4] == get_column_cells(below[:3], 0)
        if (heads_a_matrix and not is_number(row[0])) or (not row[0] and all(row[1:])):
            return True
        has_word_over_numbers = any(
            is_word(cell) and all(map(is_number, get_column_cells(below, position)))
            for position, cell in enumerate(row)
        )
        return has_word_over_numbers and not (
            all(map(is_number, row[:2])) or reappears_below(row, below)
        )


EDGE_HEADER = GraphHeader(lambda row: _find_end_names(row))
NODE_HEADER = GraphHeader(lambda row: match_names(f"{_NODE}|{_NODE_WEIGHT}", row))


def choose_end_columns(table: Table) -> tuple[list[str], list[str]]:
    """Return the names of an edge list's two columns of nodes, and those of its other columns.

    Raise InputError if it is unclear which two hold the nodes.
    """
    names = list_used_columns(table)
    if not (ends := _find_end_names(names)):
        if len(names) > 2 and match_names("id|index", names[:1]):
            names = names[1:]
        if len(names) not in (2, 3):
            advice = "--separator" if len(names) < 2 else "--columns SOURCE,TARGET[,WEIGHT]"
            if len(names) > 3 and abs(len(names) - len(table.frame)) < 2:
                advice += ". A matrix needs the same names on top and at the side"
            raise InputError(
                f"row {table.frame.index[0]}: an edge list has two nodes and perhaps a weight in "
                f"each row, not {len(names)} cells. Give --format for another format, or {advice}"
            )
        ends = [name for name in names if name not in match_names(_EDGE_WEIGHT, names)[:1]][:2]
        if len(ends) < 2:
            raise InputError("a second column of nodes is missing. Name both with --columns")
        if len(names) == 3 and ends == names[:2] and _has_nodes_in_third_column(table, names):
            raise InputError(
                f"column {names[2]!r} seems to hold nodes, and no weights. Name the two columns "
                "of nodes, as in --columns 1,3 or --columns 1,2"
            )
    return ends, [name for name in names if name not in ends]


def _has_nodes_in_third_column(table: Table, names: list[str]) -> bool:
    """Return whether the last of three columns seems to hold nodes and not weights.

    It does in rows such as "Ada knows Bo", where the middle column gives the kind of edge.
    """
    if match_names(_EDGE_WEIGHT, names[2:]) or not any(map(table.is_text, names[1:])):
        return False
    first, middle, last = ({*table.read_as_text(name).iloc[:_N_COMPARED_ROWS]} for name in names)
    is_mostly_words = (
        sum(is_word(cell) and not re.match(r"[-+.\d]", cell) for cell in last) > len(last) / 2
    )
    if is_mostly_words and not table.has_header:
        return True
    is_middle_a_kind = all(map(is_word, middle)) and not first & middle
    return is_middle_a_kind and bool(first & last) and (is_mostly_words or len(middle) < len(last))


def choose_edge_weight_column(table: Table, ends: list[str], names: list[str]) -> str | None:
    """Return which of the columns `names` holds the edge weights, or None with a warning.

    That is the one named like a weight, or else the only one that could hold weights. If its values
    look like time stamps, raise InputError, or return None if an edge of `ends` has several.
    """
    if weight_names := match_names(_EDGE_WEIGHT, names):
        return weight_names[0]
    candidates = [name for name in names if _can_hold_weights(table, name)]
    if len(candidates) != 1:
        warnings.warn(
            "the edges have no weights: no column is named weight, only "
            f"{join_quoted_names(names)}. To use one, give --columns SOURCE,TARGET,WEIGHT",
            stacklevel=2,
        )
        return None
    [name] = candidates
    if not is_like_time_stamps(table.read_as_numbers(name)):
        return name
    if _has_two_values_for_an_edge(table, ends, name):
        warnings.warn(f"the edges have no weights: column {name!r} holds time stamps", stacklevel=2)
        return None
    nodes = ",".join(ends)
    raise InputError(
        f"column {name!r} could hold weights or time stamps. Give --columns {nodes} to leave it "
        f"out, or --columns {nodes},{name} to use it"
    )


def choose_node_weight_columns(table: Table, known_nodes: set[str]) -> tuple[str | None, str]:
    """Return the names of the node column and the weight column, in a table of node weights.

    The node column is None if the table has only weights. Among several that could hold the nodes,
    choose the one that has the most of `known_nodes`.
    """
    names = list_used_columns(table)
    if len(names) == 1:
        return None, names[0]
    weights = match_names(_NODE_WEIGHT, names)[:1]
    others = [name for name in names if name not in weights]
    nodes = match_names(_NODE, others)
    if len(names) != 2 and not (weights and nodes):
        raise InputError("expected a node and its weight in each row, or the columns id and weight")
    node = max(nodes or others[:1], key=lambda name: len(known_nodes & {*table.read_as_text(name)}))
    return node, next(name for name in weights + names if name != node)


def read_weight_column(table: Table, name: str) -> NDArray[Any]:
    """Read the column `name` as weights, integers if all are whole. No cell may be missing."""
    if pd.api.types.is_integer_dtype(table.frame[name]):
        return np.asarray(table.frame[name])
    numbers = table.read_as_numbers(name)
    if (is_gap := np.isnan(numbers)).any():
        raise make_cell_error(
            table.read_as_text(name), is_gap, "is no number, but a weight must be"
        )
    return convert_to_integers_if_whole(numbers)


def read_name_column(table: Table, name: str) -> NDArray[Any]:
    """Read the column `name` as normalised names of nodes, one for each row.

    Raise InputError at an empty cell, or at stray punctuation such as "(1" or "->".
    """
    column = table.read_as_text(name)
    codes, spellings = pd.factorize(column)
    names = np.array([*map(normalise_cell_text, spellings)], object)
    if (is_empty := names == "").any():
        raise make_cell_error(column, is_empty[codes], "is empty, but a node is needed here")
    if (is_punctuated := np.array([*map(bool, map(_PUNCTUATED_NAME.fullmatch, names))])).any():
        fault = "is no plain name. Write just the nodes, with no brackets, colons or arrows"
        raise make_cell_error(column, is_punctuated[codes], fault)
    return np.asarray(names[codes])


def warn_of_similar_names(names: Iterable[str], kind: str) -> None:
    """Warn of the first two names that differ only trivially, such as in case or a final dot.

    They still count as different. `kind` says what they name, such as "nodes".
    """
    spellings: dict[str, str] = {}
    for word in (name for name in names if len(name) > 1 or not name.isascii() or name.isdigit()):
        key = re.sub(r"\.$| +# \D.*", "", unicodedata.normalize("NFKC", word).casefold())
        if (other := spellings.setdefault(key, word)) != word:
            warnings.warn(f"{other!r} and {word!r} count as two {kind}", stacklevel=2)
            return


def _can_hold_weights(table: Table, name: str) -> bool:
    """Return whether a column has numbers, and is not named like an id, a time or a label.

    In a table without a header, any column can hold weights.
    """
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    has_numbers = not table.is_text(name) or any(map(is_number, table.frame[name].unique()))
    is_plausible = has_numbers and not (_NO_WEIGHT.fullmatch(words) or table.is_empty(name))
    return is_plausible or not table.has_header


def _has_two_values_for_an_edge(table: Table, ends: list[str], name: str) -> bool:
    """Return whether an edge, in either direction, has different values in the column `name`."""
    pairs = np.sort(pd.factorize(table.frame[ends].to_numpy().ravel())[0].reshape(-1, 2))
    values = table.frame[name].groupby([pairs[:, 0], pairs[:, 1]])
    return bool((values.nunique() > 1).any())


def is_numbered_like(cells: Row, names: Iterable[str]) -> bool:
    """Return whether each cell has digits, and differs from one of `names` in nothing else."""
    patterns = {re.sub(r"\d+", "0", name) for name in names if re.search(r"\d", name)}
    return all(re.sub(r"\d+", "0", cell) in patterns for cell in cells)


def _find_end_names(names: Row) -> Row:
    """Return the two names that denote an edge's ends, such as source and target, or else []."""
    pairs = (
        match_names(source, names)[:1] + match_names(to, names)[:1]
        for source, to in _END_NAME_PATTERNS
    )
    return next((pair for pair in pairs if len(pair) == 2), [])


def match_names(pattern: str, names: Row) -> Row:
    """Return the names that match `pattern`, ignoring case and punctuation, the longest first."""
    matches = (name for name in names if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower())))
    return sorted(matches, key=len, reverse=True)


def list_used_columns(table: Table) -> Row:
    """Return the column names, except unnamed empty columns and pandas's or R's row numbers."""
    names_in_header = {
        name for name in table.names if table.has_header and not name.startswith(UNNAMED)
    }
    kept_names = [
        name for name in table.names if name in names_in_header or not table.is_empty(name)
    ]
    return kept_names[1:] if len(kept_names) > 2 and kept_names[0] == f"{UNNAMED}0" else kept_names
