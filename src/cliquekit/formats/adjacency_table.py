"""An adjacency matrix in a table, with the nodes' names on top, at the side, on both or on none."""

import logging

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.tables import Table
from cliquekit._io.tables.cells import canonical, whole_number
from cliquekit._io.tables.table import UNNAMED
from cliquekit.formats.columns import EDGE_HEADER
from cliquekit.formats.listing import Listing, typed_labels, weights_of_entries

logger = logging.getLogger(__name__)


def recognises(table: Table) -> bool:
    """A square of numbers that could also be a list of edges must look like a matrix."""
    names, n_rows = _columns(table), len(table.frame)
    if n_rows < 2 or len(names) not in (n_rows, n_rows + 1):
        return False
    if table.has_header and len(names) > n_rows:
        return sorted(_side(table)) == sorted(map(canonical, names[1:])) and _is_no_index(table)
    if n_rows < 3 or (table.has_header and EDGE_HEADER.knows(names, [])):
        return False
    if len(names) > n_rows and not (table.is_text(names[0]) and len({*_side(table)}) == n_rows):
        return False
    try:
        matrix = _entries(table, names[-n_rows:])
    except InputError:
        return False
    # As three edges, these would join only the nodes 0 and 1, or lead from 0 to 0.
    if n_rows == 3 and np.abs(matrix).max() <= 1:
        return True
    is_one_sided = not (np.triu(matrix, 1).any() and np.tril(matrix, -1).any())
    return (is_one_sided or np.allclose(matrix, matrix.T)) and (n_rows > 3 or not matrix.trace())


def read(table: Table) -> Listing:
    names, n_rows = _columns(table), len(table.frame)
    labels = _side(table) if len(names) > n_rows else [*map(canonical, names)]
    if table.has_header:  # the rows may be in another order than the columns
        names = [*map({canonical(name): name for name in names[-n_rows:]}.__getitem__, labels)]
    logger.info("%s has %s. It is read as an adjacency matrix.", table.source.name, table.form)
    if not table.has_header and len(names) == n_rows:
        labels = [*map(str, range(n_rows))]
    # Each entry is an edge, so that an arc in one direction is enough, as in an edge list.
    matrix = _entries(table, names[-n_rows:])
    np.fill_diagonal(matrix, 0)
    pairs = np.argwhere(matrix)
    # A computed similarity is symmetric only up to rounding.
    evened = np.where(np.isclose(matrix, matrix.T, 1e-12, 0), np.maximum(matrix, matrix.T), matrix)
    weights = weights_of_entries(evened[matrix != 0])
    return Listing(typed_labels(labels), pairs, None, weights, table.frame.index[pairs[:, 0]])


def _columns(table: Table) -> list[str]:
    """Without the empty one that a separator at the end of each row makes."""
    *names, last = table.names
    is_unnamed = last.startswith(UNNAMED) or not table.has_header
    return names if is_unnamed and table.is_empty(last) else table.names


def _side(table: Table) -> list[str]:
    return [*map(canonical, table.text(table.names[0]))]


def _is_no_index(table: Table) -> bool:
    """pandas numbers the rows and the columns of two or three edges just as it does a matrix's."""
    names = table.names[1:]
    if len(names) > 3 or [*map(whole_number, names)] != list(range(len(names))):
        return True
    matrix = _entries(table, names)
    return bool(np.array_equal(matrix, matrix.T) and not matrix.trace())


def _entries(table: Table, names: list[str]) -> NDArray[np.float64]:
    """An empty cell is no edge."""
    return np.nan_to_num(np.column_stack([table.numbers(name) for name in names]))
