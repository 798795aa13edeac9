"""Hold a table that has been read, and give its columns by name, as text or as numbers."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables.cells import (
    detect_decimal_mark,
    is_number,
    normalise_cell_text,
    parse_number_column,
)

UNNAMED = "Unnamed: "  # as pandas starts the name of a column that has none
_MAX_LISTED = 12


@dataclass
class Table:
    """The rows of data in a file, with what was found out about the file's layout."""

    # Indexed by row number, as in a spreadsheet. A column holds plain numbers with NaN for an
    # empty cell, or else text. Without a header, the columns are named "1", "2" and so on.
    frame: pd.DataFrame
    reread: Callable[[str], pd.Series]  # returns a numeric column as it is written in the file
    source: Source
    layout_description: (
        str  # describes the layout for the user, as in "a header, cells between commas, ..."
    )
    has_header: bool = True
    separator: str = ","
    titles: Sequence[list[str]] = ()  # the rows that were skipped on top
    categorical: Collection[str] = ()  # the columns that the file declares to be categories
    # The decimal mark to assume if this file shows none, such as that of the training file.
    fallback_decimal_mark: str | None = None
    # Returns the numbers of the empty rows, which `frame` leaves out.
    list_empty_rows: Callable[[], list[int]] = list

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return list(self.frame.columns)

    def is_text(self, name: str) -> bool:
        """Return whether the column `name` is stored as text, and not as parsed numbers."""
        return not pd.api.types.is_numeric_dtype(self.frame[name])

    def is_empty(self, name: str) -> bool:
        """Return whether every cell of the column `name` is empty."""
        column = self.frame[name]
        return bool((column == "" if self.is_text(name) else column.isna()).all())

    def read_as_text(self, name: str) -> pd.Series:
        """Return the column `name` as text, with any numbers spelt as in the file."""
        column = self.frame[name] if self.is_text(name) else strip_cells(self.reread(name))
        return column.loc[self.frame.index]

    def read_as_numbers(self, name: str) -> NDArray[np.float64]:
        """Return the column `name` as floats, with NaN for missing values.

        Raise InputError if a cell is not a number.
        """
        mark = self.decimal_mark if self.is_text(name) else "."
        return parse_number_column(
            self.frame[name], mark, is_mark_forced=bool(self.source.options.decimal)
        )

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark, "." or ",": the user's choice, or else what the cells suggest.

        It is None if nothing settles how to read 1,234 and 1.234.
        """
        if self.source.options.decimal:
            return self.source.options.decimal
        columns = (self.frame[name].unique() for name in self.names if self.is_text(name))
        cells_with_marks = [
            cell for cells in columns for cell in cells if "," in cell or "." in cell
        ]
        if detected_mark := detect_decimal_mark(cells_with_marks):
            return detected_mark
        has_commas = any("," in cell and is_number(cell) for cell in cells_with_marks)
        if self.separator == ",":
            return (has_commas and self.fallback_decimal_mark) or "."
        return self.fallback_decimal_mark or (None if has_commas or self.separator == ";" else ".")

    def resolve_column(self, name_or_number: str | int) -> str:
        """Return the name of the column that the user gave by name, or by number from 1.

        Raise InputError if there is no such column.
        """
        if (name := find_column(str(name_or_number), self.names)) is not None:
            return name
        if re.fullmatch(r" *\d{1,9} *", str(name_or_number)) and 1 <= int(name_or_number) <= len(
            self.names
        ):
            return self.names[int(name_or_number) - 1]
        advice = "" if self.has_header else ". If the first row names them, give --header"
        raise InputError(
            f"there is no column {name_or_number!r}. "
            f"The columns are {', '.join(self.names)}{advice}"
        )


def strip_cells(column: pd.Series) -> pd.Series:
    """Convert a column to text without surrounding spaces, with "" for missing values."""
    codes, distinct = pd.factorize(column)
    cells = np.array([*(str(cell).strip() for cell in distinct), ""], object)
    return pd.Series(cells[codes], column.index, object, column.name)


def normalise_column_name(name: object) -> str:
    """Normalise a column name for comparing: ignore case, spacing and NumPy's leading "# "."""
    return " ".join(normalise_cell_text(str(name)).removeprefix("# ").split()).casefold()


def find_column(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that matches `name`, exactly or up to case and spacing, or None."""
    names = list(names)
    if name in names:
        return name
    return next(
        (other for other in names if normalise_column_name(other) == normalise_column_name(name)),
        None,
    )


def join_quoted_names(names: Sequence[object]) -> str:
    """Join quoted names with commas for a message, ending a long list with "and N more"."""
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(repr, names[:_MAX_LISTED])) + more
