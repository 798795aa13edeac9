"""Reading graph files."""

import os
import sys
from importlib import import_module
from pathlib import Path

from cliquekit._io.arguments import check_choice
from cliquekit._io.compression import open_unpacked
from cliquekit._io.errors import naming
from cliquekit.formats.listing import Listing
from cliquekit.formats.registry import FORMATS, format_of
from cliquekit.graph import Graph

__all__ = ["read_graph"]


def read_graph(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    node_weights: str | os.PathLike[str] | None = None,
) -> Graph:
    """Read a graph file, plain or compressed with gzip, bzip2 or xz. Nodes keep the file's labels.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for standard input.
    format : str, optional
        "edgelist", "mtx", "graphml", "gml", "dimacs", "metis", "npy" or "npz". By default the
        content and the name decide.
    node_weights : str or path-like, optional
        A second file, with a node and its weight on each line.

    Returns
    -------
    Graph
        Directions are dropped.

    Raises
    ------
    InputError
        Naming the file, line and cause, if the content is broken or ambiguous.

    Examples
    --------
    >>> from pathlib import Path
    >>> import cliquekit as ck
    >>> _ = Path("friends.csv").write_text("source,target\\nAda,Bo\\nBo,Cy\\n")
    >>> ck.read_graph("friends.csv").labels
    ['Ada', 'Bo', 'Cy']
    """
    check_choice("format", format, FORMATS)
    with naming(_name(path)):
        content = _content(path)
        module = FORMATS[format or format_of(content, Path(path).name)].module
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
