"""Which columns of an edge list or a list of weights hold the nodes, and which the weights."""

import logging
import re
import warnings

from cliquekit._io.errors import InputError
from cliquekit._io.layout import UNNAMED, Layout, Row
from cliquekit._io.numbers import is_number

logger = logging.getLogger(__name__)

_STEM = "(node|vertex|id|name|user|person|item|word|gene|protein|author|v)"
# From the surest names of the two ends to the least sure.
_ENDS = (
    (r"(source|src|from)(node|vertex)?(id)?", r"(target|tgt|dst|dest|to)(node|vertex)?(id)?"),
    (r"(start|origin)(node|id)?", r"(end|destination)(node|id)?"),
    (f"{_STEM}[1a]", f"{_STEM}[2b]"),
    ("[ui]", "[vj]"),
)
_NODE = r"node|vertex|(node|vertex)?(id|name|label)"
_WEIGHT = r"weights?|w|value"
_EDGE_WEIGHT = rf"edgeweights?|{_WEIGHT}"
_NODE_WEIGHT = rf"(node|vertex)weights?|{_WEIGHT}"
_NO_WEIGHT = r".*(id|time|timestamp|date|year|type|label|key)|unnamed\d+|index"


def is_edge_header(row: Row) -> bool:
    return bool(_named_ends(row)) and not any(map(is_number, row))


def is_node_header(row: Row) -> bool:
    return bool(_named_like(f"{_NODE}|{_NODE_WEIGHT}", row)) and not any(map(is_number, row))


def edge_columns(layout: Layout) -> tuple[list[str], str | None]:
    """Name the two columns of nodes, and that of weights if there is one."""
    names = _used_columns(layout)
    ends = _named_ends(names)
    if not ends:
        if len(names) > 2 and _named_like("id|index", names[:1]):
            names = names[1:]
        ends = _ends_by_place(names, layout)
    return ends, _edge_weight_column([name for name in names if name not in ends], layout)


def node_columns(layout: Layout, known_nodes: set[str]) -> tuple[str | None, str]:
    """Name the column of nodes, if there is one, and that of weights."""
    names = _used_columns(layout)
    if len(names) == 1:
        return None, names[0]
    weights = _named_like(_NODE_WEIGHT, names)[:1]
    others = [name for name in names if name not in weights]
    nodes = _named_like(_NODE, others)
    if len(names) != 2 and not (weights and nodes):
        raise InputError("expected a node and its weight in each row, or the columns id and weight")
    node = max(nodes or others[:1], key=lambda name: len(known_nodes & {*layout.sample_of(name)}))
    return node, next(name for name in weights + names if name != node)


def _named_ends(names: Row) -> Row:
    pairs = (_named_like(source, names)[:1] + _named_like(to, names)[:1] for source, to in _ENDS)
    return next((pair for pair in pairs if len(pair) == 2), [])


def _ends_by_place(names: Row, layout: Layout) -> Row:
    if len(names) not in (2, 3):
        raise InputError(
            f"row {layout.n_lines_before + 1}: an edge list has two nodes and perhaps a weight "
            f"in each row, not {len(names)} cells. Name its columns source, target and weight; "
            "or, if it is in another format, say which"
        )
    weights = _named_like(_EDGE_WEIGHT, names)[:1]
    ends = [name for name in names if name not in weights][:2]
    if len(ends) < 2:
        raise InputError(f"row {layout.n_lines_before}: a second column of nodes is missing")
    return ends


def _edge_weight_column(names: Row, layout: Layout) -> str | None:
    if not names:
        return None
    if not layout.has_header:
        return names[0]
    if weights := _named_like(_EDGE_WEIGHT, names):
        return weights[0]
    ruled_out = _named_like(_NO_WEIGHT, names)
    numeric = [name for name in names if any(map(is_number, layout.sample_of(name)))]
    options = [name for name in numeric if name not in ruled_out]
    if len(options) == 1:
        logger.info("Edge weights come from the column %r.", options[0])
        return options[0]
    message = f"the edges have no weights: no column is named weight, only {', '.join(names)}"
    warnings.warn(message, stacklevel=2)
    return None


def _named_like(pattern: str, names: Row) -> Row:
    """Those that match, whatever their case and punctuation; the longest first."""
    found = (name for name in names if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower())))
    return sorted(found, key=len, reverse=True)


def _used_columns(layout: Layout) -> Row:
    """Without those that are empty, or that number the rows for pandas or R."""
    named = set(layout.header_names)
    columns = zip(layout.names, layout.sample, strict=True)
    used = [name for name, cells in columns if name in named or any(cells)]
    return used[1:] if len(used) > 2 and used[0] == f"{UNNAMED}0" else used
