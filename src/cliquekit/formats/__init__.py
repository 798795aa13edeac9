"""Reading graph files."""

import os
import sys
from importlib import import_module
from pathlib import Path

from cliquekit._io.arguments import check_choice
from cliquekit._io.compression import open_unpacked
from cliquekit._io.errors import naming
from cliquekit.formats.listing import Listing
from cliquekit.formats.recognition import format_of
from cliquekit.graph import Graph

__all__ = ["read_graph"]

# A reader is imported when it is needed, since pandas, SciPy and networkx are slow to load.
_MODULES = {
    "dimacs": "dimacs",
    "edgelist": "edge_list",
    "mtx": "matrix_market",
    "metis": "metis",
    "graphml": "graphml",
    "gml": "gml",
    "npy": "arrays",
    "npz": "arrays",
}


def read_graph(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    node_weights: str | os.PathLike[str] | None = None,
) -> Graph:
    """Read a graph file, plain or compressed with gzip, bzip2 or xz. Nodes keep the file's labels.

    Args:
        path: The file, or "-" for standard input.
        format: "dimacs", "edgelist", "mtx", "metis", "graphml", "gml", "npy" or "npz". None goes
            by the content and the name.
        node_weights: A second file, with a node and its weight on each line.

    Raises:
        InputError: Naming the file, line and cause, if the content is broken or ambiguous.
    """
    check_choice("format", format, _MODULES)
    with naming(_name(path)):
        content = _content(path)
        module = _MODULES[format or format_of(content, Path(path).name)]
        listing: Listing = import_module(f"{__name__}.{module}").read(content)
        if node_weights is None:
            return listing.graph()
    from cliquekit.formats.node_weights import with_node_weights

    with naming(_name(node_weights)):
        listing = with_node_weights(listing, _content(node_weights))
    with naming(_name(path)):
        return listing.graph()


def _name(path: str | os.PathLike[str]) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def _content(path: str | os.PathLike[str]) -> bytes:
    is_piped = os.fspath(path) == "-"
    packed = sys.stdin.buffer.read() if is_piped else Path(path).expanduser().read_bytes()
    with open_unpacked(packed) as stream:
        return stream.read()
