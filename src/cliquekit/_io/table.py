"""Reading the rows of a delimited file."""

import csv
import warnings
from collections.abc import Collection

import pandas as pd

from cliquekit._io.compression import Source
from cliquekit._io.errors import InputError
from cliquekit._io.layout import Layout
from cliquekit._io.text import open_text


def read_table(source: Source, layout: Layout, text_columns: Collection[str]) -> pd.DataFrame:
    """Read the rows that are not empty, indexed by their row number in a spreadsheet.

    `text_columns` stay as written. Others are numbers if pandas can tell, else `as_numbers` can.
    """
    is_plain = layout.decimal_mark == "."  # or pandas would take 1.234 for a fraction
    with open_text(source) as stream, warnings.catch_warnings():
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
            _check_rows(source, layout)
            raise InputError(f"this is not a table ({error})") from error
    table.index += layout.n_lines_before + 1
    table = table.dropna(how="all")
    if layout.has_header:  # files that were joined repeat it
        names = layout.header_names
        table = table[~table[names].eq(names).all(axis=1)]
    if table.empty:
        raise InputError("the table has no rows")
    # pandas pads a short row, and lets a stray quotation mark swallow lines, without a word.
    texts = (column for _, column in table.items() if pd.api.types.is_string_dtype(column))
    if table.iloc[:, -1].isna().any() or any(c.str.contains("\n").any() for c in texts):
        _check_rows(source, layout)
    return table


def _check_rows(source: Source, layout: Layout) -> None:
    """Name the first row that has the wrong number of cells."""
    width, number = len(layout.names), 0
    needed = max((place + 1 for place, cells in enumerate(layout.sample) if any(cells)), default=0)
    with open_text(source) as stream:
        rows = csv.reader(stream, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        try:
            for number, row in enumerate(rows, start=1):
                is_uneven = len(row) < needed or any(row[width:])
                if is_uneven and number > layout.n_lines_before and any(map(str.strip, row)):
                    raise _uneven_row_error(number, len(row), layout)
        except csv.Error as error:
            raise InputError(
                f"row {number + 1}: a quotation mark is not closed ({error})"
            ) from error


def _uneven_row_error(number: int, n_cells: int, layout: Layout) -> InputError:
    width = len(layout.names)
    advice = "A cell is missing, or the file is cut short"
    if n_cells > width:
        advice = (
            f"Either row {layout.n_lines_before + 1} lacks one, or a cell holds "
            f"{layout.delimiter!r} and needs quotation marks"
        )
    return InputError(f"row {number} has {n_cells} cells, not {width}. {advice}")
