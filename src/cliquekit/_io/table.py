"""Delimited text, as spreadsheets and people write it."""

import csv
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cliquekit._io.errors import InputError
from cliquekit._io.numbers import decimal_mark_of, is_gap, is_number
from cliquekit._io.text import open_text

# On a tie the earlier wins: a file with semicolons may well have commas in its numbers.
_DELIMITERS = "\t;|, "
_SAMPLED_LINES = 2000


@dataclass(frozen=True)
class Layout:
    """What the first lines of a file show."""

    delimiter: str
    n_lines_before: int  # titles, empty lines and the header
    has_header: bool
    names: list[str]  # "1", "2" and so on where the file gives none
    sample: list[list[str]]  # the first cells of each column
    decimal_mark: str | None


def name_key(name: object) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(str(name).split()).casefold()


def find_column(name: str, names: Iterable[str]) -> str | None:
    names = list(names)
    return (
        name if name in names else next((n for n in names if name_key(n) == name_key(name)), None)
    )


def read_layout(path: Path) -> Layout:
    with open_text(path) as stream:
        lines = list(itertools.islice(stream, _SAMPLED_LINES))
    delimiter = max(_DELIMITERS, key=lambda option: _evenness(_split(lines, option), option))
    rows = [[cell.strip() for cell in row] for row in _split(lines, delimiter)]
    filled_counts = sorted(count for row in rows if (count := sum(map(bool, row))))
    if not filled_counts:
        raise InputError("the file is empty")
    usual_count = filled_counts[len(filled_counts) // 2]
    # A title fills a cell or two, where a header may lack only the name of an index column.
    first = next(n for n, row in enumerate(rows) if sum(map(bool, row)) > usual_count / 2)
    top, body = rows[first], [row for row in rows[first + 1 :] if any(row)]
    columns = [[row[place] for row in body if place < len(row)] for place in range(len(top))]
    has_header = _is_header(top, columns)
    names = [(name if has_header else "") or str(place + 1) for place, name in enumerate(top)]
    if repeated := [name for name, count in Counter(map(name_key, names)).items() if count > 1]:
        raise InputError(f"row {first + 1}: two columns are named {repeated[0]!r}. Rename one")
    if not has_header:
        columns = [[cell, *column] for cell, column in zip(top, columns, strict=True)]
    mark = decimal_mark_of([cell for column in columns for cell in set(column)])
    mark = mark or ("." if delimiter == "," else None)
    return Layout(delimiter, first + has_header, has_header, names, columns, mark)


def read_table(path: Path, layout: Layout, text_columns: Collection[str]) -> pd.DataFrame:
    """Read the rows that are not empty, indexed by their row number in a spreadsheet.

    `text_columns` stay as written. Others are numbers if pandas can tell, else `as_numbers` can.
    """
    is_plain = layout.decimal_mark != ","  # or pandas would take 1.234 for a fraction
    with open_text(path) as stream, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            table = pd.read_csv(
                stream,
                sep=layout.delimiter,
                skiprows=layout.n_lines_before,
                names=layout.names,
                index_col=False,
                dtype=dict.fromkeys(text_columns if is_plain else layout.names, str),
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise InputError(_explain(error, layout)) from error
    table.index += layout.n_lines_before + 1
    table = table.dropna(how="all")
    if table.empty:
        raise InputError("the table has no rows")
    return table


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"this is not a table ({error})") from error


def _evenness(rows: list[list[str]], delimiter: str) -> float:
    """The share of rows that have the most common width, if that is over one."""
    widths = Counter(len(row) for row in rows if row)
    [(width, count)] = widths.most_common(1) or [(0, 0)]
    if width <= 1:
        return 0.1 if delimiter == "," else 0  # a single column
    share = count / widths.total()
    return round(share, 1) - (0.85 if delimiter == " " else 0)  # spaces also part words


def _is_header(top: list[str], columns: list[list[str]]) -> bool:
    if top[:-1] == [str(place) for place in range(len(top) - 1)] and len(top) > 3:
        return True  # pandas' names for unnamed columns
    words = [place for place, cell in enumerate(top) if not (is_number(cell) or is_gap(cell))]
    # A word that comes again further down is a value.
    return bool(words) and not any(top[place] in columns[place] for place in words)


def _explain(error: Exception, layout: Layout) -> str:
    if found := re.search(r"Expected \d+ fields in line (\d+), saw (\d+)", str(error)):
        where, count = f"row {found[1]}", found[2]
    elif isinstance(error, pd.errors.ParserWarning):
        where, count = f"row {layout.n_lines_before + 1}", "more"
    else:
        return f"a quotation mark is never closed, or the file is cut short ({error})"
    return (
        f"{where} has {count} cells, but the table has {len(layout.names)} columns. "
        f"Put quotation marks around cells that hold {layout.delimiter!r}"
    )
