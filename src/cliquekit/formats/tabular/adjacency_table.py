"""Read an adjacency matrix from a table, with or without node names on top and at the side."""

import logging

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.tables import Table
from cliquekit._io.tables.cells import normalise_cell_text, parse_whole_number
from cliquekit._io.tables.table import UNNAMED
from cliquekit.formats.parsed_graph import (
    ParsedGraph,
    convert_entries_to_weights,
    convert_integer_labels,
)
from cliquekit.formats.tabular.columns import EDGE_HEADER

logger = logging.getLogger(__name__)


def is_adjacency_matrix(table: Table) -> bool:
    """Return whether a table is an adjacency matrix and not a list of edges.

    It must be square, and either have the same names on top and at the side, or have numbers that
    look like a matrix's: symmetric or triangular, or 3 x 3 with none above 1 in size.
    """
    names, n_rows = _list_matrix_columns(table), len(table.frame)
    if n_rows < 2 or len(names) not in (n_rows, n_rows + 1):
        return False
    if table.has_header and len(names) > n_rows:
        return sorted(_read_row_names(table)) == sorted(
            map(normalise_cell_text, names[1:])
        ) and _is_distinct_from_indexed_edges(table)
    if n_rows < 3 or (table.has_header and EDGE_HEADER.has_known_names(names, [])):
        return False
    if len(names) > n_rows and not (
        table.is_text(names[0]) and len({*_read_row_names(table)}) == n_rows
    ):
        return False
    try:
        matrix = _read_entries(table, names[-n_rows:])
    except InputError:
        return False
    # Read as three edges, such rows could join only the nodes 0 and 1, which is unlikely.
    if n_rows == 3 and np.abs(matrix).max() <= 1:
        return True
    is_one_sided = not (np.triu(matrix, 1).any() and np.tril(matrix, -1).any())
    return (is_one_sided or np.allclose(matrix, matrix.T)) and (n_rows > 3 or not matrix.trace())


def read(table: Table) -> ParsedGraph:
    """Convert a table that holds an adjacency matrix to a ParsedGraph, ignoring the diagonal."""
    names, n_rows = _list_matrix_columns(table), len(table.frame)
    labels = _read_row_names(table) if len(names) > n_rows else [*map(normalise_cell_text, names)]
    if table.has_header:  # the rows may be in another order than the columns
        names = [
            *map({normalise_cell_text(name): name for name in names[-n_rows:]}.__getitem__, labels)
        ]
    logger.info(
        "%s has %s. It is read as an adjacency matrix.", table.source.name, table.layout_description
    )
    if not table.has_header and len(names) == n_rows:
        labels = [*map(str, range(n_rows))]
    # Take each non-zero entry as an edge, so that one direction is enough, as in an edge list.
    matrix = _read_entries(table, names[-n_rows:])
    np.fill_diagonal(matrix, 0)
    pairs = np.argwhere(matrix)
    # A computed similarity is symmetric only up to rounding, so make nearly equal entries equal.
    symmetric = np.where(
        np.isclose(matrix, matrix.T, 1e-12, 0), np.maximum(matrix, matrix.T), matrix
    )
    weights = convert_entries_to_weights(symmetric[matrix != 0])
    return ParsedGraph(
        convert_integer_labels(labels), pairs, None, weights, table.frame.index[pairs[:, 0]]
    )


def _list_matrix_columns(table: Table) -> list[str]:
    """Return the table's column names, except an empty last column from trailing separators."""
    *names, last = table.names
    is_unnamed = last.startswith(UNNAMED) or not table.has_header
    return names if is_unnamed and table.is_empty(last) else table.names


def _read_row_names(table: Table) -> list[str]:
    """Return the cells of the first column, as normalised node names."""
    return [*map(normalise_cell_text, table.read_as_text(table.names[0]))]


def _is_distinct_from_indexed_edges(table: Table) -> bool:
    """Return whether a table with matching row and column names cannot be a pandas edge list.

    pandas numbers the rows and columns of two or three edges 0, 1, 2, just as it does a matrix's.
    Such a table counts as a matrix only if it is symmetric and its diagonal sums to zero.
    """
    names = table.names[1:]
    if len(names) > 3 or [*map(parse_whole_number, names)] != list(range(len(names))):
        return True
    matrix = _read_entries(table, names)
    return bool(np.array_equal(matrix, matrix.T) and not matrix.trace())


def _read_entries(table: Table, names: list[str]) -> NDArray[np.float64]:
    """Return the columns `names` as a matrix of floats, with 0, so no edge, for an empty cell."""
    return np.nan_to_num(np.column_stack([table.read_as_numbers(name) for name in names]))
