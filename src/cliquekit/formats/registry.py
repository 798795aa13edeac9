"""List the graph formats, and detect a file's format: by its content first, then its suffix."""

import re
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats.line_based import dimacs_binary, metis


class Format(NamedTuple):
    """How to recognise a graph format, and which module reads it."""

    # The module of this package that has the format's `read(source: Source) -> ParsedGraph`. It is
    # imported only when needed, because pandas, SciPy and networkx are slow to load.
    module: str
    signature: str | None = None  # a regular expression that the start of such a file matches
    suffixes: tuple[str, ...] = ()  # used if the file matches no format's signature


# Keyed by the names that `--format` takes. The first format whose signature matches is chosen.
FORMATS = {
    # The signature is that of Parquet or ARFF. Other tables have none, and are the fallback.
    "edgelist": Format("tabular.edge_list", r"\APAR1\x15|\A(?:\s|%.*\n)*+@relation\b"),
    "mtx": Format("line_based.matrix_market", r"^[ \t]*%+ ?MatrixMarket", ("mtx",)),
    "graphml": Format("via_networkx.graphml", r"<(\w+:)?graphml\b", ("graphml",)),
    "gexf": Format("via_networkx.gexf", r"<(\w+:)?gexf\b", ("gexf",)),
    "gml": Format("via_networkx.gml", r"^[ \t]*graph\s*\[", ("gml",)),
    "pajek": Format("via_networkx.pajek", r"^[ \t]*\*vertices[ \t]+\d"),
    # graph6 without its header is a single word, with punctuation that a node's name would lack.
    "graph6": Format(
        "via_networkx.graph6",
        r"\A(>>(graph|sparse)6<<|:?(?=.*[?@\[\\\]^`{}~])[?-{}~]+\s*\Z)",
        ("g6", "s6"),
    ),
    "dimacs": Format(
        "line_based.dimacs",
        # A file without its header is recognised by three "e" lines in a row. A single one could
        # be an edge from a node named "e".
        r"^[ \t]*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+[ \t]*$|^p (edges?|col|clq) +\d"
        r"|(^e \d+ \d+.*\n){3}",
    ),
    # The signature is the comment that networkx writes on top.
    "adjlist": Format("line_based.adjacency_list", r"\A#.*\n# GMT \w{3} \w{3} .*\n#", ("adjlist",)),
    "sif": Format("line_based.sif", suffixes=("sif",)),
    "metis": Format("line_based.metis", suffixes=("graph", "metis")),
    "npy": Format("arrays"),
    "npz": Format("arrays"),
}

_UNSUPPORTED_SIGNATURES = {
    "DOT": r"^(strict )?(di)?graph( +\S.*?)? *\{(?!\}|'|\w+\}$)",
    "a bipartite KONECT file, whose two sides share ids": r"\A% bip ",
    "JSON": r"\A\s*[\[{]\s*[\[{\"]",
    "XML or a web page": r"\A\s*<(\?xml|!doctype|html)",
}


def detect_format(source: Source) -> str:
    """Return the name of a file's graph format, going by its content and then by its suffix.

    A file that fits no other format is taken for an edge list. Raise InputError if it looks like a
    format that cannot be read, such as DOT or JSON.
    """
    content = source.content
    if content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return "edgelist" if b"xl/workbook.xml" in content else "npy"
    if content[257:262] == b"ustar":
        raise InputError("this is a tar archive. Unpack it, and give the graph file inside")
    if dimacs_binary.is_binary_dimacs(content):
        return "dimacs"
    start = source.read_start()
    for format, (_, signature, _) in FORMATS.items():
        if signature and re.search(signature, start, re.IGNORECASE | re.MULTILINE):
            return format
    for kind, signature in _UNSUPPORTED_SIGNATURES.items():
        if re.search(signature, start, re.IGNORECASE | re.MULTILINE):
            raise InputError(
                f"this looks like {kind}. Save the graph as an edge list or GraphML; or, if it is "
                "one, give --format edgelist"
            )
    suffix = re.sub(r"\.(gz|bz2|xz)$", "", source.name.lower()).rpartition(".")[2]
    by_suffix = next((format for format in FORMATS if suffix in FORMATS[format].suffixes), None)
    return by_suffix or ("metis" if metis.is_metis(source) else "edgelist")
