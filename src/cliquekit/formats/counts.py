"""The counts of nodes and edges that may stand on top of an edge list."""

import re
import warnings

from cliquekit.formats.comments import COMMENT, SAMPLED_CHARACTERS
from cliquekit.formats.conventions import check_edge_count

_SNAP_COUNT = r"^# Nodes: \d+ Edges: (\d{1,20})"
_KONECT_COUNT = r"\A% a?sym .*\n% (\d{1,20}) \d"
_COUNT_COMMENT = re.compile(f"{_SNAP_COUNT}|{_KONECT_COUNT}", re.MULTILINE)
_COUNT_LINE = re.compile(
    rf"(?:\s|{COMMENT}\n)*(\d{{1,18}})[ \t]+(\d{{1,18}})[ \t]*(?:{COMMENT})?(?=\n)", re.ASCII
)


def edge_count_in_comments(text: str) -> int:
    """0 if there is none."""
    found = _COUNT_COMMENT.search(text, endpos=10_000)
    return int(found[1] or found[2]) if found else 0


def without_count_line(text: str) -> str:
    """Empty a first line `NODES EDGES`, if the rows below show that it is no edge."""
    counts = _COUNT_LINE.match(text)
    if counts is None:
        return text
    n_nodes, n_edges = map(int, counts.groups())
    rest = text[counts.end() :]
    lines = re.sub(COMMENT, "", rest[:SAMPLED_CHARACTERS]).split("\n")[:-1]
    rows = [line.split() for line in lines if line.strip()]
    if not rows or not all(_is_id(word, n_nodes) for row in rows for word in row[:2]):
        return text
    n_rows = len(re.findall(r"\n[ \t]*\d", rest))
    has_weights = all(len(row) == 3 for row in rows)
    if has_weights:
        check_edge_count(n_edges, n_rows)
    if n_edges == n_rows and (has_weights or n_edges > n_nodes):
        return "\n" * counts[0].count("\n") + rest
    if n_edges == n_rows or n_edges > max(2 * n_nodes, n_rows):
        warnings.warn(
            f"the first line is read as an edge. If it counts {n_nodes:,} nodes and {n_edges:,} "
            f"edges, delete it; {n_rows:,} rows follow",
            stacklevel=2,
        )
    return text


def _is_id(word: str, n_nodes: int) -> bool:
    return word.isdecimal() and len(word) < 20 and int(word) <= n_nodes
