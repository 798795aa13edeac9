"""Telling a graph file's format. The content has the say, since names are often wrong."""

import re

from cliquekit._io.errors import InputError
from cliquekit.formats import dimacs_binary, metis
from cliquekit.formats.conventions import ascii_text

_OPENING_BYTES = 2**18
_SIGNS = {
    "mtx": r"^[ \t]*%+ ?MatrixMarket",
    "graphml": r"<(\w+:)?graphml\b",
    "gml": r"^[ \t]*graph\s*\[",
    # Three e lines, for a file that lacks its header. One could be an edge from a node "e".
    "dimacs": r"^[ \t]*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+[ \t]*$|^p (edges?|col|clq) +\d"
    r"|(^e \d+ \d+.*\n){3}",
}
_FOREIGN_SIGNS = {
    "Pajek": r"^\*vertices\b",
    "DOT": r"^(strict )?(di)?graph\b.*\{",
    "a bipartite KONECT file, whose two sides share ids": r"\A% bip ",
    "JSON": r"\A\s*[\[{]\s*[\[{\"]",
    "XML or a web page": r"\A\s*<(\?xml|!doctype|html|gexf)",
}
_SUFFIXES = {"mtx": "mtx", "graph": "metis", "metis": "metis", "gml": "gml", "graphml": "graphml"}


def format_of(content: bytes, name: str) -> str:
    if content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return "npy"
    if content[257:262] == b"ustar":
        raise InputError("this is a tar archive. Unpack it, and give the graph file inside")
    if dimacs_binary.recognises(content):
        return "dimacs"
    opening = ascii_text(content[:_OPENING_BYTES])
    for format, sign in _SIGNS.items():
        if re.search(sign, opening, re.IGNORECASE | re.MULTILINE):
            return format
    for kind, sign in _FOREIGN_SIGNS.items():
        if re.search(sign, opening, re.IGNORECASE | re.MULTILINE):
            raise InputError(f"this looks like {kind}. Save the graph as an edge list or GraphML")
    suffix = re.sub(r"\.(gz|bz2|xz)$", "", name.lower()).rpartition(".")[2]
    return _SUFFIXES.get(suffix) or ("metis" if metis.recognises(content) else "edgelist")
