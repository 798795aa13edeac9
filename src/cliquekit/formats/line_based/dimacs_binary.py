"""Read binary DIMACS (.clq.b): a text preamble's length, the preamble, then a triangle of bits.

Row i of the triangle has a bit for each of the nodes 0 to i, most significant first, padded to
whole bytes. The preamble is DIMACS text without edges.
"""

import re

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph.conversions import Pairs


def is_binary_dimacs(content: bytes) -> bool:
    """Return whether a file is binary DIMACS, going by its first lines and its end."""
    match = re.match(rb" *(\d{1,12})\r?\n(c.*\n|\r?\n)*p ", content)
    # A text file may also start with a number, as its title. But it then ends in an "e" line.
    return match is not None and not re.search(rb"\ne \d+ \d+\s*\Z", content[-40:])


def split_preamble(content: bytes) -> tuple[bytes, bytes]:
    """Split a binary DIMACS file into its text preamble and the bytes of its triangle of bits."""
    length, _, rest = content.partition(b"\n")
    # The blank line stands for the length line, so that messages count lines as an editor does.
    return b"\n" + rest[: int(length)], rest[int(length) :]


def decode_triangle(triangle: bytes, n_nodes: int) -> Pairs:
    """Decode the packed lower triangle of an adjacency matrix to edges, with nodes counted from 0.

    Raise InputError if it has the wrong length for `n_nodes`.
    """
    n_full, n_left = divmod(n_nodes, 8)  # each eight rows are one byte longer
    n_bytes = (4 * n_full + n_left) * (n_full + 1)
    if len(triangle) != n_bytes:
        raise InputError(
            f"{n_nodes:,} nodes take {n_bytes:,} bytes of edges, but the file has "
            f"{len(triangle):,}: it is cut short, or was changed by a transfer as text"
        )
    first_bits = 8 * np.concatenate([[0], np.cumsum(np.arange(n_nodes) // 8 + 1)])
    set_bits = np.flatnonzero(np.unpackbits(np.frombuffer(triangle, np.uint8)))
    rows = np.searchsorted(first_bits, set_bits, side="right") - 1
    columns = set_bits - first_bits[rows]
    return np.asarray(np.column_stack([rows, columns])[columns <= rows])
