"""A table that has been read: its named columns, as text or as numbers."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables.cells import as_numbers, canonical, decimal_mark_of, is_number

UNNAMED = "Unnamed: "  # as pandas starts the name of a column that has none
_MAX_LISTED = 12


@dataclass
class Table:
    # Indexed by row number, as in a spreadsheet. A column holds plain numbers with NaN for an
    # empty cell, or else text. Without a header, the columns are named "1", "2" and so on.
    frame: pd.DataFrame
    reread: Callable[[str], pd.Series]  # a column of numbers, as it was written
    source: Source
    form: str  # how it was read, for the user
    has_header: bool = True
    separator: str = ","
    titles: Sequence[list[str]] = ()  # the rows that were skipped on top
    categorical: Collection[str] = ()  # the file declares these to be no numbers
    usual_mark: str | None = None  # of the files that this one should resemble
    list_empty_rows: Callable[[], list[int]] = list  # their numbers, which `frame` leaves out

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def is_text(self, name: str) -> bool:
        return not pd.api.types.is_numeric_dtype(self.frame[name])

    def is_empty(self, name: str) -> bool:
        column = self.frame[name]
        return bool((column == "" if self.is_text(name) else column.isna()).all())

    def text(self, name: str) -> pd.Series:
        column = self.frame[name] if self.is_text(name) else stripped(self.reread(name))
        return column.loc[self.frame.index]

    def numbers(self, name: str) -> NDArray[np.float64]:
        mark = self.decimal_mark if self.is_text(name) else "."
        return as_numbers(self.frame[name], mark, is_given=bool(self.source.options.decimal))

    @cached_property
    def decimal_mark(self) -> str | None:
        """None if nothing in the whole file shows how to read 1,234 and 1.234."""
        if self.source.options.decimal:
            return self.source.options.decimal
        columns = (self.frame[name].unique() for name in self.names if self.is_text(name))
        marked = [cell for cells in columns for cell in cells if "," in cell or "." in cell]
        if shown := decimal_mark_of(marked):
            return shown
        has_commas = any("," in cell and is_number(cell) for cell in marked)
        if self.separator == ",":
            return (has_commas and self.usual_mark) or "."
        return self.usual_mark or (None if has_commas or self.separator == ";" else ".")

    def column(self, wanted: str | int) -> str:
        """The name of the column that the user gave by name, or else by number from 1."""
        if (found := find_column(str(wanted), self.names)) is not None:
            return found
        if re.fullmatch(r" *\d{1,9} *", str(wanted)) and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        advice = "" if self.has_header else ". If the first row names them, give --header"
        raise InputError(
            f"there is no column {wanted!r}. The columns are {', '.join(self.names)}{advice}"
        )


def stripped(column: pd.Series) -> pd.Series:
    """As text, without spaces around it, and with "" for a gap."""
    codes, distinct = pd.factorize(column)
    cells = np.array([*(str(cell).strip() for cell in distinct), ""], object)
    return pd.Series(cells[codes], column.index, object, column.name)


def name_key(name: object) -> str:
    """Column names match whatever their case and spacing, and without NumPy's comment sign."""
    return " ".join(canonical(str(name)).removeprefix("# ").split()).casefold()


def find_column(name: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if name in names:
        return name
    return next((other for other in names if name_key(other) == name_key(name)), None)


def listed(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(repr, names[:_MAX_LISTED])) + more
