"""Read graph files.

registry.py lists the formats and detects a file's. Each format's module parses the file into a
ParsedGraph, which then builds the Graph. The modules are grouped by how they parse: tabular/ with
the table reader, line_based/ with parsers of their own, and via_networkx/ with networkx.
"""

import os
from collections.abc import Callable, Sequence
from importlib import import_module

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError, prefix_errors_with
from cliquekit._io.source import ReadOptions, describe_path, open_source
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.registry import FORMATS, detect_format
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
        The character between a table's cells; " " is any run of spaces and tabs. By default it is
        guessed, as are `header` and `decimal`. These and `encoding` apply to `node_weights` too.
    header : bool, optional
        Whether a table's first row names its columns.
    decimal : {".", ","}, optional
        A table's decimal mark.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, such as "cp1252" or "utf-16".
    columns : sequence of str or int, optional
        An edge list's source, target and perhaps weight, by name or by number from 1.

    Returns
    -------
    Graph
        An undirected graph. The directions of any directed edges are dropped.

    Raises
    ------
    InputError
        If the content is broken or ambiguous. The message names the file, the line and the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> import cliquekit as ck
    >>> _ = Path("friends.csv").write_text("source,target\\nAda,Bo\\nBo,Cy\\n")
    >>> ck.read_graph("friends.csv").labels
    ['Ada', 'Bo', 'Cy']
    """
    options = ReadOptions(separator, header, decimal, encoding, columns)
    return read_graph_with_options(path, format, node_weights, options)


def read_graph_with_options(
    path: str | os.PathLike[str],
    format: str | None,
    node_weights: str | os.PathLike[str] | None,
    options: ReadOptions,
    adjust: Callable[[ParsedGraph], ParsedGraph] = lambda parsed_graph: parsed_graph,
) -> Graph:
    """Read a graph file as `read_graph` does, with the table options bundled in `options`.

    `adjust` may change the parsed graph before its weights are read and checked. Callers use it to
    drop weights that they will not use, so that faults in those do not stop the file being read.
    """
    check_choice("format", format, FORMATS)
    with prefix_errors_with(describe_path(path)):
        source = open_source(path, options)
        format = format or ("edgelist" if options.columns else detect_format(source))
        has_table_options = (options.separator, options.header, options.decimal) != (None,) * 3
        if format != "edgelist" and (
            options.columns or (has_table_options and node_weights is None)
        ):
            raise InputError(
                f"this is read as {format}, which takes no options for tables. Leave them out, or "
                "give --format edgelist"
            )
        reader = import_module(f"{__name__}.{FORMATS[format].module}")
        parsed_graph: ParsedGraph = reader.read(source)
    if node_weights is not None:
        from cliquekit.formats.tabular.node_weights import attach_node_weights

        with prefix_errors_with(describe_path(node_weights)):
            parsed_graph = attach_node_weights(parsed_graph, open_source(node_weights, options))
    with prefix_errors_with(source.name):
        return adjust(parsed_graph).to_graph()
