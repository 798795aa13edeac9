"""DIMACS binary (.clq.b): the length of a text preamble, the preamble, then a triangle of bits.

Row i of the triangle has a bit for each of the nodes 0 to i, most significant first, padded to
whole bytes. The preamble is DIMACS text without edges.
"""

import io
import re
from typing import BinaryIO

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.formats import dimacs
from cliquekit.graph import Graph


def recognises(content: bytes) -> bool:
    return re.match(rb" *\d{1,12}\r?\n[cp]", content) is not None


def read(stream: BinaryIO) -> Graph:
    preamble = stream.read(int(stream.readline()))
    # The blank line stands for the length line, so that messages count lines as an editor does.
    listing = dimacs.parse(io.BytesIO(b"\n" + preamble))
    if listing.edge_lines:
        raise InputError(f"line {listing.edge_lines[0]}: a binary file cannot list edges as text")
    triangle = np.frombuffer(stream.read(), np.uint8)
    row_offsets = np.concatenate([[0], np.cumsum(np.arange(listing.n_nodes) // 8 + 1)])
    if len(triangle) != row_offsets[-1]:
        raise InputError(
            f"{listing.n_nodes:,} nodes take {row_offsets[-1]:,} bytes of edges, but the file has "
            f"{len(triangle):,}: it is cut short, or was changed by a transfer as text"
        )
    set_bits = np.flatnonzero(np.unpackbits(triangle))
    rows = np.searchsorted(8 * row_offsets, set_bits, side="right") - 1
    columns = set_bits - 8 * row_offsets[rows]
    return dimacs.build(listing, np.column_stack([rows, columns])[columns <= rows])
