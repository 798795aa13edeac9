"""What the line-based formats share."""

import math
import re

from cliquekit._io.errors import InputError

# 1,234 is left out: it could also be a thousand.
DECIMAL_COMMA = r"[-+]?(?:\d+,(?:\d\d?|\d{4,})|(?:0|\d{4,}),\d+)(?:[eE][-+]?\d+)?"


def check_edge_count(n_declared: int, n_found: int) -> None:
    if n_found < n_declared:
        raise InputError(
            f"the header promises {n_declared:,} edges, but the file has {n_found:,}: it may be "
            "cut short. Fetch it again, or correct its header"
        )


def parse_number(word: str) -> float:
    """An int if the word is one, so that it stays exact."""
    plain = word.replace(",", ".") if "," in word and re.fullmatch(DECIMAL_COMMA, word) else word
    try:
        if math.isfinite(value := float(plain)):
            return int(plain) if plain.lstrip("+-").isdecimal() else value
    except ValueError:
        pass
    raise InputError(f"expected a finite number such as 12 or 0.5, not {word[:20]!r}")


def line_error(number: int, line: str, fault: object) -> InputError:
    return InputError(f"line {number}: {fault}; the line is {line.strip()[:60]!r}")


def parse_node(word: str, n_nodes: int) -> int:
    if not (word.isdecimal() and len(word) < 20 and 1 <= int(word) <= n_nodes):
        raise InputError(f"the nodes are numbered 1 to {n_nodes}, so {word[:20]!r} is none")
    return int(word)
