"""Reading graph files."""

import io
import os
from pathlib import Path

from cliquekit._io.compression import open_unpacked
from cliquekit._io.errors import InputError, naming
from cliquekit.formats import dimacs, dimacs_binary
from cliquekit.graph import Graph

__all__ = ["read_graph"]


def read_graph(path: str | os.PathLike[str], format: str | None = None) -> Graph:
    """Read a DIMACS graph, text or binary, plain or compressed with gzip, bzip2 or xz.

    `format` is "dimacs", or None to go by the content. Nodes keep the file's numbers, from 1.
    Raises `InputError`, naming the file, line and cause, if the content is not such a graph.
    """
    if format not in (None, "dimacs"):
        raise InputError(f"format must be 'dimacs' or None, not {format!r}")
    with naming(path):
        with open_unpacked(Path(path).expanduser()) as stream:
            content = stream.read()
        read = dimacs_binary.read if dimacs_binary.recognises(content) else dimacs.read
        return read(io.BytesIO(content))
