"""Matrix Market: an entry other than 0 is an edge of that weight. Nodes count from 1."""

import io
import re

import numpy as np
import scipy.io
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.conventions import DECIMAL_COMMA, line_error
from cliquekit.formats.listing import Listing, listing_of_matrix, weights_of_entries

# Some collections write one % too few.
_BANNER = re.compile(r"%+ ?MatrixMarket\s+matrix\s+(\w+)\s+(\w+)\s+([\w-]+)", re.IGNORECASE)
_SIZE = re.compile(r"^ *(\d{1,20}) +(\d{1,20})(?: +(\d{1,20}))? *$", re.MULTILINE | re.ASCII)
_VALUE = r"-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def read(source: Source) -> Listing:
    text = source.lines("replace").read().replace("\t", " ").replace(" +", " ")
    banner = _BANNER.search(text)
    kind, field, symmetry = map(str.lower, banner.groups()) if banner else ("coordinate", "", "")
    if field == "complex" or symmetry not in ("", "general", "symmetric"):
        raise InputError(f"line 1: a {field} {symmetry} matrix is no undirected graph")
    text = re.sub(r"[%#].*", "", text) + "\n"
    size = _find_size(text, kind)
    n_nodes = int(size[1])
    labels = range(1, n_nodes + 1)
    body, n_before = text[size.end() :], text.count("\n", 0, size.end())
    if "," in body:
        body = re.sub(rf"(?<!\S){DECIMAL_COMMA}(?= *\n)", lambda n: n[0].replace(",", "."), body)
    has_values = kind == "array" or bool(re.match(r"\s*\S+ +\S+ +\S", body))
    lines = _entry_lines(body, n_before, kind, has_values=has_values)
    n_in_array = n_nodes * (n_nodes + 1) // 2 if symmetry == "symmetric" else n_nodes**2
    n_declared = n_in_array if size[3] is None else int(size[3])
    if len(lines) != n_declared:
        raise InputError(
            f"line {n_before + 1} promises {n_declared:,} entries, but the file has "
            f"{len(lines):,}. If it is cut short, fetch it again; or else correct that line"
        )
    if n_declared == 0:
        return Listing(labels, np.zeros((0, 2), np.int64))
    field = "real" if has_values else "pattern"
    if kind != "array":  # mirroring is left to the graph, so that entries keep their lines
        symmetry = "general"
    # Empty comments keep the line numbers in SciPy's messages right.
    opening = f"%%MatrixMarket matrix {kind} {field} {symmetry}\n" + "%\n" * (n_before - 1)
    try:
        stream = io.BytesIO((opening + size[0].strip() + body).encode())
        matrix = scipy.io.mmread(stream, spmatrix=False)
    except (OverflowError, ValueError) as error:
        raise InputError(f"{error} (nodes are numbered 1 to {n_nodes})") from error
    if kind == "array":
        return listing_of_matrix(matrix)._replace(labels=labels)
    is_edge = matrix.data != 0
    if not (is_finite := np.isfinite(matrix.data)).all():
        raise InputError(f"line {lines[is_finite.argmin()]}: the value is too large to hold")
    pairs, weight = np.column_stack(matrix.coords).astype(np.int64)[is_edge], matrix.data[is_edge]
    return Listing(labels, pairs, None, weights_of_entries(weight), lines[is_edge])


def _find_size(text: str, kind: str) -> re.Match[str]:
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


def _entry_lines(body: str, n_before: int, kind: str, *, has_values: bool) -> NDArray[np.int64]:
    """Number the lines with entries. SciPy would read what it can of a faulty one, in silence."""
    parts = {} if kind == "array" else {"ROW": r"\d+", "COLUMN": r"\d+"}
    if has_values:
        parts["VALUE"] = _VALUE
    entry = " +".join(parts.values())
    if faulty := re.search(rf"\n(?! *(?:{entry} *)?$)(.*)", body, re.MULTILINE | re.ASCII):
        number = n_before + 1 + body.count("\n", 0, faulty.start(1))
        raise line_error(number, faulty[1], f"expected '{' '.join(parts)}', in finite numbers")
    breaks = np.flatnonzero(np.frombuffer(body.replace(" ", "").encode(), np.uint8) == ord("\n"))
    return n_before + 2 + np.flatnonzero(np.diff(breaks) > 1)
