"""Where the data of an edge list or a list of weights begins.

Unlike in a table of features, any word can be data. So a row on top that could be an edge is
either read as one, or skipped with a warning.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable

from cliquekit._io.errors import InputError
from cliquekit._io.layout import Row, n_filled
from cliquekit._io.numbers import is_gap, is_number

_MAX_TITLE_ROWS = 10


def find_start(rows: list[Row], is_header: Callable[[Row], bool]) -> tuple[int, bool]:
    """Return the place of the header or else of the first data, and whether it is a header."""
    filled = [place for place, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("no graph here: the file has only empty cells")
    later = [rows[place] for place in filled[len(filled) // 2 :]]
    later = [row for row in later if not is_header(row)] or later
    [(width, _)] = Counter(map(n_filled, reversed(later))).most_common(1)
    numeric, max_length = _numeric_columns(later), max(map(len, later))

    def is_full(row: Row) -> bool:
        return n_filled(row) >= width - (not row[0]) and len(row) <= max_length

    def recurs(place: int) -> bool:
        below = {cell for row in rows[place + 1 :] if row != rows[place] for cell in row if cell}
        return any(cell in below for cell in rows[place][:2])

    def is_data(place: int) -> bool:
        row = rows[place]
        numbers = [row[column] for column in numeric if column < len(row) and row[column]]
        fits = is_full(row) and all(is_number(cell) or is_gap(cell) for cell in numbers)
        return fits or _starts_with_ids(row) or (2 <= n_filled(row) <= width and recurs(place))

    top = filled[:_MAX_TITLE_ROWS]
    for rank, place in enumerate(top):
        row = rows[place]
        if n_filled(row) == width - 1 and _is_numbered([rows[p] for p in filled[rank + 1 :]], row):
            rows[place] = ["", *row]  # R names no column for its row numbers
            return place, True
        # Single letters, such as u and v, are as likely to be nodes.
        is_named = is_header(row) and (min(map(len, filter(None, row))) > 1 or not recurs(place))
        if (is_named and is_full(row)) or _is_unnamed_frame(row):
            _warn_of_skipped(rows, [p for p in top[:rank] if is_data(p)])
            return place, True
        if _starts_with_ids(row):
            break
    first = next(filter(is_data, top), top[-1])
    above = [place for place in top if place < first]
    if above and is_full(rows[above[-1]]):
        names = (cell for column, cell in enumerate(rows[above[-1]]) if column in numeric)
        if any(re.match(r"-?(\d|inf$)", name) for name in names):
            _warn_of_skipped(rows, above[-1:])
        return above[-1], True
    if 0 not in numeric and above[-1:] == [first - 1] and n_filled(rows[first - 1]) > 1:
        _warn_of_skipped(rows, above[-1:])
    return first, False


def _numeric_columns(rows: list[Row]) -> list[int]:
    """Those in which nine cells in ten are numbers. In the first two, NA may be a name."""
    balance: Counter[int] = Counter()
    for column, cell in (pair for row in rows for pair in enumerate(row) if pair[1]):
        balance[column] += 1 if is_number(cell) or (column > 1 and is_gap(cell)) else -9
    return [column for column, lead in balance.items() if lead > 0]


def _starts_with_ids(row: Row) -> bool:
    words = " ".join(row).split()
    return len(words) > 1 and is_number(words[0]) and is_number(words[1])


def _is_numbered(body: list[Row], header: Row) -> bool:
    counts_up = all(row[0] == str(number) for number, row in enumerate(body, start=1))
    return counts_up and min(len(body), len(header)) > 1 and not any(map(is_number, header))


def _is_unnamed_frame(row: Row) -> bool:
    """As pandas heads the index and the columns of a frame that has no names."""
    return len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]


def _warn_of_skipped(rows: list[Row], places: list[int]) -> None:
    for place in places:
        message = f"row {place + 1} is skipped as a title or a header: {' '.join(rows[place])!r}"
        warnings.warn(message, stacklevel=2)
