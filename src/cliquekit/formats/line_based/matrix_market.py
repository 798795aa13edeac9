"""Read Matrix Market: an entry other than 0 is an edge of that weight. Nodes count from 1."""

import io
import re

import numpy as np
import scipy.io
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import ParsedGraph, convert_entries_to_weights, convert_matrix
from cliquekit.formats.parsing import DECIMAL_COMMA, make_line_error

# The banner should start with %%, but some collections write a single %.
_BANNER = re.compile(r"%+ ?MatrixMarket\s+matrix\s+(\w+)\s+(\w+)\s+([\w-]+)", re.IGNORECASE)
_SIZE = re.compile(r"^ *(\d{1,20}) +(\d{1,20})(?: +(\d{1,20}))? *$", re.MULTILINE | re.ASCII)
_VALUE = r"-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def read(source: Source) -> ParsedGraph:
    """Parse a Matrix Market file, in coordinate or array form, as an adjacency matrix."""
    text = source.open_text("replace").read().replace("\t", " ").replace(" +", " ")
    banner = _BANNER.search(text)
    kind, field, symmetry = map(str.lower, banner.groups()) if banner else ("coordinate", "", "")
    if field == "complex" or symmetry not in ("", "general", "symmetric"):
        raise InputError(f"line 1: a {field} {symmetry} matrix is no undirected graph")
    text = re.sub(r"[%#].*", "", text) + "\n"
    size = _find_size_line(text, kind)
    n_nodes = int(size[1])
    labels = range(1, n_nodes + 1)
    body, n_lines_before = text[size.end() :], text.count("\n", 0, size.end())
    if "," in body:
        body = re.sub(rf"(?<!\S){DECIMAL_COMMA}(?= *\n)", lambda n: n[0].replace(",", "."), body)
    has_values = kind == "array" or bool(re.match(r"\s*\S+ +\S+ +\S", body))
    entry_lines = _check_entry_lines(body, n_lines_before, kind, has_values=has_values)
    n_in_array = n_nodes * (n_nodes + 1) // 2 if symmetry == "symmetric" else n_nodes**2
    n_declared = n_in_array if size[3] is None else int(size[3])
    if len(entry_lines) != n_declared:
        raise InputError(
            f"line {n_lines_before + 1} promises {n_declared:,} entries, but the file has "
            f"{len(entry_lines):,}. If it is cut short, fetch it again; or else correct that line"
        )
    if n_declared == 0:
        return ParsedGraph(labels, np.zeros((0, 2), np.int64))
    field = "real" if has_values else "pattern"
    # Keep SciPy from mirroring the entries, so that each still corresponds to one line.
    if kind != "array":
        symmetry = "general"
    # Empty comments keep the line numbers in SciPy's messages right.
    header = f"%%MatrixMarket matrix {kind} {field} {symmetry}\n" + "%\n" * (n_lines_before - 1)
    try:
        stream = io.BytesIO((header + size[0].strip() + body).encode())
        matrix = scipy.io.mmread(stream, spmatrix=False)
    except (OverflowError, ValueError) as error:
        raise InputError(f"{error} (nodes are numbered 1 to {n_nodes})") from error
    if kind == "array":
        return convert_matrix(matrix)._replace(labels=labels)
    is_edge = matrix.data != 0
    if not (is_finite := np.isfinite(matrix.data)).all():
        raise InputError(f"line {entry_lines[is_finite.argmin()]}: the value is too large to hold")
    pairs, weight = np.column_stack(matrix.coords).astype(np.int64)[is_edge], matrix.data[is_edge]
    return ParsedGraph(
        labels, pairs, None, convert_entries_to_weights(weight), entry_lines[is_edge]
    )


def _find_size_line(text: str, kind: str) -> re.Match[str]:
    """Match the line `ROWS COLUMNS [ENTRIES]` that must start the text, once comments are removed.

    Raise InputError unless it is there and describes a square matrix.
    """
    size = _SIZE.search(text)
    if size is None or text[: size.start()].strip() or (size[3] is None) != (kind == "array"):
        raise InputError(
            "after its comments, Matrix Market starts with 'ROWS COLUMNS ENTRIES'. If this is an "
            "edge list, give the format 'edgelist'"
        )
    check_node_count(int(size[1]))
    if int(size[1]) != int(size[2]):
        raise InputError(f"a graph's matrix is square, not {size[1]} x {size[2]}")
    return size


def _check_entry_lines(
    body: str, n_lines_before: int, kind: str, *, has_values: bool
) -> NDArray[np.int64]:
    """Check that each non-empty line of `body` is a valid entry, and return their line numbers.

    SciPy would silently read what it can of a faulty line.
    """
    parts = {} if kind == "array" else {"ROW": r"\d+", "COLUMN": r"\d+"}
    if has_values:
        parts["VALUE"] = _VALUE
    entry = " +".join(parts.values())
    if bad_line := re.search(rf"\n(?! *(?:{entry} *)?$)(.*)", body, re.MULTILINE | re.ASCII):
        number = n_lines_before + 1 + body.count("\n", 0, bad_line.start(1))
        raise make_line_error(
            number, bad_line[1], f"expected '{' '.join(parts)}', in finite numbers"
        )
    breaks = np.flatnonzero(np.frombuffer(body.replace(" ", "").encode(), np.uint8) == ord("\n"))
    return n_lines_before + 2 + np.flatnonzero(np.diff(breaks) > 1)
