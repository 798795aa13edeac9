"""Parse the numbers and nodes in a graph file's text, and word the errors that readers share."""

import math
import re

from cliquekit._io.errors import InputError

# A number with a decimal comma. 1,234 does not match, as that comma could separate thousands.
DECIMAL_COMMA = r"[-+]?(?:\d+,(?:\d\d?|\d{4,})|(?:0|\d{4,}),\d+)(?:[eE][-+]?\d+)?"


def check_edge_count(n_declared: int, n_listed: int) -> None:
    """Raise InputError if a file lists fewer edges than its header declares."""
    if n_listed < n_declared:
        raise InputError(
            f"the header promises {n_declared:,} edges, but the file has {n_listed:,}: it may be "
            "cut short. Fetch it again, or correct its header"
        )


def parse_number(word: str) -> float:
    """Parse a finite number, which may have a decimal comma, or raise InputError.

    An integer is returned as an int, so that it stays exact.
    """
    plain = word.replace(",", ".") if "," in word and re.fullmatch(DECIMAL_COMMA, word) else word
    try:
        if math.isfinite(value := float(plain)):
            return int(plain) if plain.lstrip("+-").isdecimal() else value
    except ValueError:
        pass
    raise InputError(f"expected a finite number such as 12 or 0.5, not {word[:20]!r}")


def make_line_error(number: int, line: str, fault: object) -> InputError:
    """Return an InputError that gives a line's number, its `fault`, and the start of its text."""
    return InputError(f"line {number}: {fault}; the line is {line.strip()[:60]!r}")


def parse_node(word: str, n_nodes: int) -> int:
    """Parse a node's number. Raise InputError unless it is from 1 to `n_nodes`."""
    if not (word.isdecimal() and len(word) < 20 and 1 <= int(word) <= n_nodes):
        raise InputError(f"the nodes are numbered 1 to {n_nodes}, so {word[:20]!r} is none")
    return int(word)
