"""The graph formats, and telling which a file has. The content has the say, not the name."""

import re
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats import dimacs_binary, metis


class Format(NamedTuple):
    # In this package, with a function `read(source: Source) -> Listing`. It is imported when it is
    # needed, since pandas, SciPy and networkx are slow to load.
    module: str
    sign: str | None = None  # a regular expression that the opening of such a file matches
    suffixes: tuple[str, ...] = ()  # for a file that has no format's sign


# By the names that `--format` takes. The first sign that matches counts.
FORMATS = {
    "edgelist": Format("edge_list", r"\APAR1\x15|\A(?:\s|%.*\n)*+@relation\b"),  # Parquet, ARFF
    "mtx": Format("matrix_market", r"^[ \t]*%+ ?MatrixMarket", ("mtx",)),
    "graphml": Format("graphml", r"<(\w+:)?graphml\b", ("graphml",)),
    "gexf": Format("gexf", r"<(\w+:)?gexf\b", ("gexf",)),
    "gml": Format("gml", r"^[ \t]*graph\s*\[", ("gml",)),
    "pajek": Format("pajek", r"^[ \t]*\*vertices[ \t]+\d"),
    # Without its header, it is a word with a sign in it that a name would not have.
    "graph6": Format(
        "graph6", r"\A(>>(graph|sparse)6<<|:?(?=.*[?@\[\\\]^`{}~])[?-{}~]+\s*\Z)", ("g6", "s6")
    ),
    "dimacs": Format(
        "dimacs",
        # Three e lines, for a file that lacks its header. One could be an edge from a node "e".
        r"^[ \t]*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+[ \t]*$|^p (edges?|col|clq) +\d"
        r"|(^e \d+ \d+.*\n){3}",
    ),
    # The sign is the comment that networkx writes on top.
    "adjlist": Format("adjacency_list", r"\A#.*\n# GMT \w{3} \w{3} .*\n#", ("adjlist",)),
    "sif": Format("sif", suffixes=("sif",)),
    "metis": Format("metis", suffixes=("graph", "metis")),
    "npy": Format("arrays"),
    "npz": Format("arrays"),
}

_FOREIGN_SIGNS = {
    "DOT": r"^(strict )?(di)?graph( +\S.*?)? *\{(?!\}|'|\w+\}$)",
    "a bipartite KONECT file, whose two sides share ids": r"\A% bip ",
    "JSON": r"\A\s*[\[{]\s*[\[{\"]",
    "XML or a web page": r"\A\s*<(\?xml|!doctype|html)",
}


def format_of(source: Source) -> str:
    content = source.content
    if content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return "edgelist" if b"xl/workbook.xml" in content else "npy"
    if content[257:262] == b"ustar":
        raise InputError("this is a tar archive. Unpack it, and give the graph file inside")
    if dimacs_binary.recognises(content):
        return "dimacs"
    opening = source.opening()
    for format, (_, sign, _) in FORMATS.items():
        if sign and re.search(sign, opening, re.IGNORECASE | re.MULTILINE):
            return format
    for kind, sign in _FOREIGN_SIGNS.items():
        if re.search(sign, opening, re.IGNORECASE | re.MULTILINE):
            raise InputError(
                f"this looks like {kind}. Save the graph as an edge list or GraphML; or, if it is "
                "one, give --format edgelist"
            )
    suffix = re.sub(r"\.(gz|bz2|xz)$", "", source.name.lower()).rpartition(".")[2]
    by_suffix = next((format for format in FORMATS if suffix in FORMATS[format].suffixes), None)
    return by_suffix or ("metis" if metis.recognises(source) else "edgelist")
