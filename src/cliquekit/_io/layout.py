"""What the first lines of a delimited file show: its delimiter, its header and its decimal mark."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from cliquekit._io.errors import InputError
from cliquekit._io.numbers import decimal_mark_of, is_gap, is_number
from cliquekit._io.text import open_text

# On a tie the earlier wins: a file with semicolons may well have commas in its numbers.
_DELIMITERS = "\t;|, "
SAMPLED_LINES = 2000
UNNAMED = "Unnamed: "  # as pandas starts the name of a column that has none

Row = list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    n_lines_before: int  # titles, empty lines and the header
    has_header: bool
    names: list[str]  # "1", "2" and so on where there is no header
    sample: list[list[str]]  # the first cells of each column
    decimal_mark: str | None  # None if 1,234 and 1.234 could each be read two ways

    @property
    def header_names(self) -> list[str]:
        """The names that stand in the file."""
        return [name for name in self.names if self.has_header and not name.startswith(UNNAMED)]

    def sample_of(self, name: str) -> list[str]:
        return self.sample[self.names.index(name)]


def name_key(name: object) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(str(name).split()).casefold()


def find_column(name: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if name in names:
        return name
    return next((other for other in names if name_key(other) == name_key(name)), None)


def read_layout(path: Path, known_names: Collection[str] = ()) -> Layout:
    """`known_names` are those that a header would have, if the caller knows them."""
    with open_text(path) as stream:
        lines = list(itertools.islice(stream, SAMPLED_LINES))
    lines = _uncommented(lines)
    delimiter = delimiter_of(lines)
    rows = split_lines(lines, delimiter)
    if not any(map(any, rows)):
        raise InputError("the file is empty")
    first, has_header = _find_start(rows, {name_key(name) for name in known_names})
    return layout_from(rows, delimiter, first, has_header=has_header)


def layout_from(rows: list[Row], delimiter: str, first: int, *, has_header: bool) -> Layout:
    """`first` is the place of the header or else of the first data."""
    top = rows[first]
    body = [row for row in rows[first:] if any(row) and not (has_header and row == top)]
    names = [
        (name or f"{UNNAMED}{place}") if has_header else str(place + 1)
        for place, name in enumerate(top)
    ]
    if repeated := [name for name, count in Counter(map(name_key, names)).items() if count > 1]:
        raise InputError(f"row {first + 1}: two columns are named {repeated[0]!r}. Rename one")
    cells = {cell for row in body for cell in row}
    has_comma = delimiter != "," and any(is_number(cell) for cell in cells if "," in cell)
    mark = decimal_mark_of(cells) or (None if delimiter == ";" or has_comma else ".")
    sample = [_column(body, place) for place in range(len(top))]
    return Layout(delimiter, first + has_header, has_header, names, sample, mark)


def delimiter_of(lines: list[str]) -> str:
    return max(_DELIMITERS, key=lambda option: _n_even_rows(split_lines(lines, option), option))


def _uncommented(lines: list[str]) -> list[str]:
    """Comments on top are titles, or else the header as NumPy writes it."""
    n_comments = sum(1 for _ in itertools.takewhile(re.compile(r"#\s").match, lines))
    return [line[2:] for line in lines[:n_comments]] + lines[n_comments:]


def split_lines(lines: list[str], delimiter: str) -> list[Row]:
    try:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise InputError(f"this is not a table ({error})") from error


def _n_even_rows(rows: list[Row], delimiter: str) -> float:
    """How many rows the delimiter splits cleanly into the same number of cells."""
    leftovers = re.compile('["\t;|,]' if delimiter == " " else '^[^"]*"[^"]*$')
    clean = (row for row in rows if not any(leftovers.search(c) and not is_number(c) for c in row))
    widths = Counter(len(row) for row in clean if row)
    [(width, count)] = widths.most_common(1) or [(0, 0)]
    if width > 1:
        return count
    return 0.5 if delimiter == "," else 0  # so one column, which nothing splits, is CSV


def _find_start(rows: list[Row], known_names: set[str]) -> tuple[int, bool]:
    """Return the place of the header or else of the first data, and whether it is a header."""
    filled = [place for place, row in enumerate(rows) if any(row)]
    for place in filled:
        if _is_mostly_known(rows[place], known_names):
            return place, True
    # The lower half is surely data, and shows what data looks like.
    later = [rows[place] for place in filled[len(filled) // 2 :]]
    lower_half = [row for row in later if row != rows[filled[0]]] or later  # not a repeated header
    usual_count = sorted(map(n_filled, lower_half))[len(lower_half) // 2]
    columns = [_column(lower_half, place) for place in range(max(map(len, lower_half)))]
    numeric = [place for place, cells in enumerate(columns) if _is_mostly_numbers(cells)]

    def is_like_data(row: Row) -> bool:
        cells = [row[place] for place in numeric if place < len(row)]
        return any(map(is_number, cells)) and not any(map(_is_word, cells))

    def is_full_data(row: Row) -> bool:
        return is_like_data(row) and n_filled(row) >= usual_count

    def is_full(row: Row) -> bool:
        return n_filled(row) >= usual_count - (not row[0])  # an index column may lack a name

    leading = itertools.takewhile(lambda place: not is_full_data(rows[place]), filled)
    # A title has a word or two, and the header has the most.
    wide = (place for place in leading if 2 * n_filled(rows[place]) > usual_count)
    headers = [place for place in wide if not is_like_data(rows[place])]
    if numeric and headers:
        return max(headers, key=lambda p: sum(map(_is_word, rows[p][: len(columns)]))), True
    first = next(place for place in filled if is_full(rows[place]) or is_like_data(rows[place]))
    if known_names and numeric:
        return first, False
    return first, _has_new_names(rows[first], rows[first + 1 :])


def _is_mostly_known(row: Row, known_names: set[str]) -> bool:
    words = [name_key(cell) for cell in row if _is_word(cell)]
    return 2 * sum(word in known_names for word in words) > len(words)


def _is_mostly_numbers(cells: Row) -> bool:
    return sum(map(is_number, cells)) > 2 * sum(map(_is_word, cells))


def _has_new_names(top: Row, body: list[Row]) -> bool:
    """For a first row that could also be data: a name does not come again as a value."""
    is_new = [cell not in _column(body, place) for place, cell in enumerate(top)]
    names = top if top[0] else top[1:]
    if len(names) > 2 and names[:-1] == [str(place) for place in range(len(names) - 1)]:
        return is_new[-1] or len(names) > 3  # as pandas numbers unnamed columns
    words = [new for cell, new in zip(top, is_new, strict=True) if _is_word(cell)]
    return bool(words) and (all(words) or 2 * sum(words) > len(top))


def _column(rows: list[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row)]


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_word(cell: str) -> bool:
    return not (is_number(cell) or is_gap(cell))
