"""Reading graph files."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError, naming
from cliquekit._io.source import ReadOptions, name_of, open_source
from cliquekit.formats.listing import Listing
from cliquekit.formats.registry import FORMATS, format_of
from cliquekit.graph import Graph

__all__ = ["read_graph"]


def read_graph(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    node_weights: str | os.PathLike[str] | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    columns: Sequence[str | int] | None = None,
) -> Graph:
    """Read a graph file, plain or compressed with gzip, bzip2 or xz. Nodes keep the file's labels.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for standard input.
    format : str, optional
        "edgelist" (any table), "adjlist", "sif", "mtx", "graphml", "gexf", "gml", "pajek",
        "graph6", "dimacs", "metis", "npy" or "npz". By default the content and the name decide.
    node_weights : str or path-like, optional
        A second file, with a node and its weight on each line.
    separator : str, optional
        The character between a table's cells; " " is any run of spaces and tabs. This and the next
        three overrule a guess, in both files.
    header : bool, optional
        Whether a table's first row names its columns.
    decimal : {".", ","}, optional
        A table's decimal mark.
    encoding : str, optional
        Of text that is not UTF-8, such as "cp1252" or "utf-16".
    columns : sequence of str or int, optional
        An edge list's source, target and perhaps weight, by name or by number from 1.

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
    options = ReadOptions(separator, header, decimal, encoding, columns)
    return read_with(path, format, node_weights, options)


def read_with(
    path: str | os.PathLike[str],
    format: str | None,
    node_weights: str | os.PathLike[str] | None,
    options: ReadOptions,
    adjust: Callable[[Listing], Listing] = lambda listing: listing,
) -> Graph:
    """`adjust` may drop weights that will not be used, before they are checked."""
    check_choice("format", format, FORMATS)
    with naming(name_of(path)):
        source = open_source(path, options)
        format = format or ("edgelist" if options.columns else format_of(source))
        is_for_tables = (options.separator, options.header, options.decimal) != (None,) * 3
        if format != "edgelist" and (options.columns or (is_for_tables and node_weights is None)):
            raise InputError(
                f"this is read as {format}, which takes no options for tables. Leave them out, or "
                "give --format edgelist"
            )
        listing: Listing = import_module(f"{__name__}.{FORMATS[format].module}").read(source)
    if node_weights is not None:
        from cliquekit.formats.node_weights import with_node_weights

        with naming(name_of(node_weights)):
            listing = with_node_weights(listing, open_source(node_weights, options))
    with naming(source.name):
        return adjust(listing).graph()
