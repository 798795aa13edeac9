"""Read Pajek: `*Vertices N` and their names, then `*Edges`, `*Arcs`, their lists, or `*Matrix`."""

import re
from collections.abc import Iterator

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.parsing import make_line_error, parse_node, parse_number
from cliquekit.formats.via_networkx.conversion import convert_network

_NAME = re.compile(r'\s*\S+\s+(?:"([^"]*)"|(\S+))')


def read(source: Source) -> ParsedGraph:
    """Parse the first network of a Pajek file.

    networkx silently misreads edge lists and faulty weights, and merges nodes of the same name. So
    the lines are checked here, and networkx gets only plain edges between numbered nodes.
    """
    n_nodes, section, n_matrix_rows = None, "", 0
    names: dict[str, str] = {}
    edges: list[str] = []
    for number, line in enumerate(source.read_text().split("\n"), start=1):
        if not (words := line.split()) or words[0][0] in "%#":
            continue
        try:
            if words[0].startswith("*"):
                section = words[0].lower()
                if section == "*vertices" and n_nodes is not None:
                    break  # a partition, a vector or another network follows
                if section == "*vertices":
                    check_node_count(n_nodes := int(parse_number("".join(words[1:2]))))
            elif n_nodes is not None and section == "*vertices":
                if match := _NAME.match(line):
                    names[str(parse_node(words[0], n_nodes))] = match[1] or match[2]
            elif n_nodes is not None:
                n_matrix_rows += section == "*matrix"
                edges += _convert_edge_line(words, section, n_nodes, n_matrix_rows)
        except InputError as error:
            raise make_line_error(number, line, error) from None
    if n_nodes is None:
        raise InputError("no graph here: a Pajek file starts with '*Vertices NODES'")
    vertices = [f"{node} {node}" for node in range(1, n_nodes + 1)]
    network = networkx.parse_pajek([f"*vertices {n_nodes}", *vertices, "*edges", *edges])
    networkx.set_node_attributes(network, {node: names.get(node, node) for node in network}, "name")
    return convert_network(network, ["name"], ["weight"], default_weight=1)


def _convert_edge_line(
    words: list[str], section: str, n_nodes: int, matrix_row: int
) -> Iterator[str]:
    """Yield the edges on one line of a `section`, each as the text "TAIL HEAD [WEIGHT]".

    In a *Matrix section, `matrix_row` is the line's row, counted from 1.
    """
    if section == "*matrix":
        if len(words) != n_nodes or matrix_row > n_nodes:
            raise InputError(f"the matrix must have {n_nodes} rows of {n_nodes} numbers")
        weights = enumerate(map(parse_number, words), start=1)
        yield from (f"{matrix_row} {node} {weight}" for node, weight in weights if weight)
    elif section in ("*edgeslist", "*arcslist"):
        tail, *heads = (parse_node(word, n_nodes) for word in words)
        yield from (f"{tail} {head}" for head in heads)
    elif section in ("*edges", "*arcs") and len(words) > 1:
        tail, head = (parse_node(word, n_nodes) for word in words[:2])
        yield f"{tail} {head} {parse_number(words[2]) if words[2:] else 1}"
    else:
        raise InputError("expected two nodes and perhaps a weight, under *Edges or *Arcs")
