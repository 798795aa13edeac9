"""Find a table's titles, header and row of units, and so the row where its data begins."""

import re
import warnings
from collections import Counter
from itertools import takewhile
from typing import NamedTuple, Protocol

from cliquekit._io.tables.cells import is_missing_value, is_number, is_word

Row = list[str]

_MAX_TITLES = 50
_LIKE_A_VALUE = re.compile(r"[-+]?(\d|inf$)")  # such as "5kg", which names no column


class HeaderRule(Protocol):
    """The caller's knowledge of what a header looks like in its kind of table.

    Each method gets a row, and the rows below it.
    """

    def has_known_names(self, row: Row, below: list[Row]) -> bool:
        """Return whether the row holds column names that the caller expects."""

    def prefers_header(self, row: Row, below: list[Row]) -> bool:
        """Return whether to take a first row for the header, when it could also be data."""


class TableStart(NamedTuple):
    """A table's header if it has one, where its data begins, and the title rows above both."""

    header: Row | None
    first: int  # the index of the first row of data, among the sampled rows
    titles: list[Row]


def get_column_cells(rows: list[Row], index: int) -> Row:
    """Return the cell at `index` of each row that is long enough to have one."""
    return [row[index] for row in rows if index < len(row)]


def reappears_below(row: Row, below: list[Row]) -> bool:
    """Return whether one of the row's first two cells occurs in a different row below.

    That suggests data: the words of a title or a header do not usually come again.
    """
    return any(cell and cell in other for cell in row[:2] for other in below if other != row)


class HeaderFinder:
    """Tells titles, header and data apart in the first non-empty rows of a table."""

    def __init__(self, rows_by_number: dict[int, Row], *, is_spaced: bool) -> None:
        """Learn what a row of data looks like from the lower half of the sampled rows.

        That is its width, how many of its cells are filled, and which columns hold numbers.
        `is_spaced` says that whitespace separates the cells.
        """
        self._row_numbers = list(rows_by_number)
        self._rows = rows = list(rows_by_number.values())
        self._is_spaced = is_spaced
        data_rows = rows[len(rows) // 2 :]
        # Leave out repeats of the first row, which may be a header.
        data_rows = [row for row in data_rows if row != rows[0]] or data_rows
        [(self._width, _)] = Counter(map(len, reversed(data_rows))).most_common(1)
        self._usual_n_filled = sorted(map(_count_filled_cells, data_rows))[len(data_rows) // 2]
        self._numeric_columns = [
            p for p in range(self._width) if is_mostly_numbers(get_column_cells(data_rows, p))
        ]

    def find_start(
        self, comment: Row | None, has_header: bool | None, rule: HeaderRule
    ) -> TableStart:
        """Return the header, the index of the first row of data, and the titles to skip.

        `has_header` is the user's choice, or None to guess. `comment` has the cells of the comment
        just above the rows, which is where NumPy writes its header. Doubtful guesses give a
        warning.
        """
        rows, top_indices = self._rows, range(min(len(self._rows), _MAX_TITLES))
        first = next((index for index in top_indices if not self._is_title(index)), 0)
        index = None if has_header is False else self._find_clear_header(top_indices, rule)
        if index is None and has_header is not False:
            comment = comment if comment and len(comment) == self._width and first == 0 else None
            if comment and (
                rule.has_known_names(comment, rows) or rule.prefers_header(comment, rows)
            ):
                return TableStart(comment, self._skip_units_row(0), [])
            if has_header or rule.prefers_header(rows[first], rows[first + 1 :]):
                index = first
                if not has_header and rows[first][0] and any(map(is_number, rows[first])):
                    self._warn_about_row(
                        first, "is read as the header", "If it is data, give --no-header"
                    )
        titles = rows[: first if index is None else index]
        if 0 not in self._numeric_columns and (index is None or not self._numeric_columns):
            for title in (p for p, row in enumerate(titles) if _count_filled_cells(row) > 1):
                self._warn_about_row(title, "is skipped as a title", "If it is data, correct it")
        if index is None:
            return TableStart(None, first, titles)
        header = [""] * self._lacks_corner(index) + rows[index]
        return TableStart(header, self._skip_units_row(index + 1), titles)

    def _find_clear_header(self, top_indices: range, rule: HeaderRule) -> int | None:
        """Return the index of the row that is clearly the header, or None if there is none.

        Such a row lies above the data. It has names that `rule` expects, or words over columns of
        numbers, or is a header in R's style.
        """
        rows, candidates = self._rows, []
        for index in takewhile(lambda index: not self._is_data(rows[index]), top_indices):
            row, below = rows[index], rows[index + 1 :]
            is_long_enough = len(row) == self._width if self._is_spaced else len(row) >= self._width
            is_wide = is_long_enough and 2 * _count_filled_cells(row) > self._usual_n_filled
            if self._lacks_corner(index) or (is_wide and rule.has_known_names(row, below)):
                return index
            if reappears_below(row, below):
                break
            if is_wide and self._has_words_over_numbers(row):
                candidates.append(index)
        # Take the row with the most distinct cells, since a title has only one or two.
        return max(candidates, key=lambda p: len({*rows[p][: self._width]} - {""}), default=None)

    def _lacks_corner(self, index: int) -> bool:
        """Return whether this row is a header in R's style, with no cell over the row names.

        The row names below it must be 1, 2, 3, ... or, in a matrix, the same as the column names.
        """
        row, below = self._rows[index], self._rows[index + 1 :]
        if not (len(row) == self._width - 1 > 1 and len(below) > 1 and all(map(is_word, row))):
            return False
        return get_column_cells(below, 0) in (
            [*map(str, range(1, len(below) + 1))],
            row[: len(below)],
        )

    def _is_title(self, index: int) -> bool:
        """Return whether this row is a title: it is not shaped like data, nor starts like data."""
        row = self._rows[index]
        if len(row) == 2 < self._width and self._is_spaced and all(map(str.isdecimal, row)):
            return True  # a line of counts, such as "NODES EDGES"
        n_filled, below = _count_filled_cells(row), self._rows[index + 1 :]
        is_full = n_filled >= self._usual_n_filled - (not row[0]) and not any(row[self._width :])
        is_short_data = len(row) == self._width and self._has_only_numbers(row)
        starts_like_data = all(map(is_number, row[:2])) or reappears_below(row, below)
        return not (is_full or is_short_data or (n_filled > 1 and starts_like_data))

    def _skip_units_row(self, index: int) -> int:
        """Return `index + 1`, with a warning, if that row has units like "kg", else `index`."""
        row, below = self._rows[index] if index < len(self._rows) else [], self._rows[index + 1 :]
        is_new = all(
            not cell or cell not in get_column_cells(below, p) for p, cell in enumerate(row)
        )
        has_values = any(is_number(cell.rpartition(" ")[2]) for cell in row)  # as in "about 5"
        has_units = self._has_words_over_numbers(row) or {*row} - {""} == {"-"}
        if has_values or not (is_new and has_units):
            return index
        self._warn_about_row(
            index, "is skipped as a row of units", "It has words where numbers belong"
        )
        return index + 1

    def _is_data(self, row: Row) -> bool:
        """Return whether a row is as full as usual, with numbers in the numeric columns."""
        return self._has_only_numbers(row) and _count_filled_cells(row) >= self._usual_n_filled

    def _has_only_numbers(self, row: Row) -> bool:
        """Return whether a row has at least one number, and no word, in the numeric columns."""
        cells = self._get_numeric_cells(row)
        return any(map(is_number, cells)) and not any(map(is_word, cells))

    def _has_words_over_numbers(self, row: Row) -> bool:
        """Return whether a row has words, and nothing like a number, in the numeric columns."""
        cells = [cell for cell in self._get_numeric_cells(row) if not is_missing_value(cell)]
        return bool(cells) and not any(is_number(c) or _LIKE_A_VALUE.match(c) for c in cells)

    def _get_numeric_cells(self, row: Row) -> Row:
        """Return a row's cells in the columns that mostly hold numbers."""
        return [row[index] for index in self._numeric_columns if index < len(row)]

    def _warn_about_row(self, index: int, verdict: str, advice: str) -> None:
        """Warn how the row at `index` was interpreted, quoting it and adding `advice`."""
        cells = " ".join(filter(None, self._rows[index]))[:60]
        warnings.warn(
            f"row {self._row_numbers[index]} {verdict}: {cells!r}. {advice}", stacklevel=2
        )


def is_mostly_numbers(cells: Row) -> bool:
    """Return whether the cells hold over twice as many numbers as words."""
    return sum(map(is_number, cells)) > 2 * sum(map(is_word, cells))


def _count_filled_cells(row: Row) -> int:
    return sum(map(bool, row))
