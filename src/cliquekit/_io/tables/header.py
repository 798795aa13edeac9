"""The top of a table: titles, the header and a row of units, and where the data begins."""

import re
import warnings
from collections import Counter
from itertools import takewhile
from typing import NamedTuple, Protocol

from cliquekit._io.tables.cells import is_gap, is_number, is_word

Row = list[str]

_MAX_TITLES = 50
_LIKE_A_VALUE = re.compile(r"[-+]?(\d|inf$)")  # such as "5kg", which is no name of a column


class HeaderRule(Protocol):
    """What only the table's user can tell. Each method gets a row, and the rows below it."""

    def knows(self, row: Row, below: list[Row]) -> bool:
        """Whether these are names that are expected."""

    def prefers_header(self, row: Row, below: list[Row]) -> bool:
        """For a first row that could also be data."""


class Start(NamedTuple):
    header: Row | None
    first: int  # the place of the first row of data
    titles: list[Row]


def column_of(rows: list[Row], place: int) -> Row:
    return [row[place] for row in rows if place < len(row)]


def recurs(row: Row, below: list[Row]) -> bool:
    """Whether one of its first two cells comes again, as a title's or a header's would not."""
    return any(cell and cell in other for cell in row[:2] for other in below if other != row)


class Top:
    """The first rows that are not empty. Their lower half shows what data looks like."""

    def __init__(self, numbered: dict[int, Row], *, is_spaced: bool) -> None:
        self._numbers, self._rows = list(numbered), (rows := list(numbered.values()))
        self._is_spaced = is_spaced
        later = rows[len(rows) // 2 :]
        later = [row for row in later if row != rows[0]] or later  # not a repeated header
        [(self._width, _)] = Counter(map(len, reversed(later))).most_common(1)
        self._n_filled = sorted(map(_n_filled, later))[len(later) // 2]
        self._numeric = [p for p in range(self._width) if is_mostly_numbers(column_of(later, p))]

    def start(self, comment: Row | None, has_header: bool | None, rule: HeaderRule) -> Start:
        """`comment` is the one just above the rows, which is where NumPy writes its header."""
        rows, top = self._rows, range(min(len(self._rows), _MAX_TITLES))
        first = next((place for place in top if not self._is_title(place)), 0)
        place = None if has_header is False else self._certain_header(top, rule)
        if place is None and has_header is not False:
            comment = comment if comment and len(comment) == self._width and first == 0 else None
            if comment and (rule.knows(comment, rows) or rule.prefers_header(comment, rows)):
                return Start(comment, self._past_units(0), [])
            if has_header or rule.prefers_header(rows[first], rows[first + 1 :]):
                place = first
                if not has_header and rows[first][0] and any(map(is_number, rows[first])):
                    self._warn(first, "is read as the header", "If it is data, give --no-header")
        titles = rows[: first if place is None else place]
        if 0 not in self._numeric and (place is None or not self._numeric):
            for title in (p for p, row in enumerate(titles) if _n_filled(row) > 1):
                self._warn(title, "is skipped as a title", "If it is data, correct it")
        if place is None:
            return Start(None, first, titles)
        header = [""] * self._lacks_corner(place) + rows[place]
        return Start(header, self._past_units(place + 1), titles)

    def _certain_header(self, top: range, rule: HeaderRule) -> int | None:
        rows, candidates = self._rows, []
        for place in takewhile(lambda place: not self._is_data(rows[place]), top):
            row, below = rows[place], rows[place + 1 :]
            is_long_enough = len(row) == self._width if self._is_spaced else len(row) >= self._width
            is_wide = is_long_enough and 2 * _n_filled(row) > self._n_filled
            if self._lacks_corner(place) or (is_wide and rule.knows(row, below)):
                return place
            if recurs(row, below):
                break
            if is_wide and self._has_words_over_numbers(row):
                candidates.append(place)
        # A title has a word or two, and the header has the most.
        return max(candidates, key=lambda p: len({*rows[p][: self._width]} - {""}), default=None)

    def _lacks_corner(self, place: int) -> bool:
        """R gives no name to the column of row names: 1, 2, 3, or in a matrix those on top."""
        row, below = self._rows[place], self._rows[place + 1 :]
        if not (len(row) == self._width - 1 > 1 and len(below) > 1 and all(map(is_word, row))):
            return False
        return column_of(below, 0) in ([*map(str, range(1, len(below) + 1))], row[: len(below)])

    def _is_title(self, place: int) -> bool:
        row = self._rows[place]
        if len(row) == 2 < self._width and self._is_spaced and all(map(str.isdecimal, row)):
            return True  # it counts the rows
        is_full = _n_filled(row) >= self._n_filled - (not row[0]) and not any(row[self._width :])
        is_short_data = len(row) == self._width and self._has_only_numbers(row)
        starts_like_data = all(map(is_number, row[:2])) or recurs(row, self._rows[place + 1 :])
        return not (is_full or is_short_data or (_n_filled(row) > 1 and starts_like_data))

    def _past_units(self, place: int) -> int:
        row, below = self._rows[place] if place < len(self._rows) else [], self._rows[place + 1 :]
        is_new = all(not cell or cell not in column_of(below, p) for p, cell in enumerate(row))
        has_values = any(is_number(cell.rpartition(" ")[2]) for cell in row)  # as in "about 5"
        has_units = self._has_words_over_numbers(row) or {*row} - {""} == {"-"}
        if has_values or not (is_new and has_units):
            return place
        self._warn(place, "is skipped as a row of units", "It has words where numbers belong")
        return place + 1

    def _is_data(self, row: Row) -> bool:
        return self._has_only_numbers(row) and _n_filled(row) >= self._n_filled

    def _has_only_numbers(self, row: Row) -> bool:
        cells = self._numeric_cells(row)
        return any(map(is_number, cells)) and not any(map(is_word, cells))

    def _has_words_over_numbers(self, row: Row) -> bool:
        cells = [cell for cell in self._numeric_cells(row) if not is_gap(cell)]
        return bool(cells) and not any(is_number(c) or _LIKE_A_VALUE.match(c) for c in cells)

    def _numeric_cells(self, row: Row) -> Row:
        return [row[place] for place in self._numeric if place < len(row)]

    def _warn(self, place: int, verdict: str, advice: str) -> None:
        cells = " ".join(filter(None, self._rows[place]))[:60]
        warnings.warn(f"row {self._numbers[place]} {verdict}: {cells!r}. {advice}", stacklevel=2)


def is_mostly_numbers(cells: Row) -> bool:
    return sum(map(is_number, cells)) > 2 * sum(map(is_word, cells))


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))
