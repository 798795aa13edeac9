"""Numbers as they are written in a table's cells."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError

GAPS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", "."})
"""What people write, in any case, for a number that they do not have."""

_SPELLINGS = str.maketrans({"\N{MINUS SIGN}": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'"})


def _pattern(decimal_mark: str, group_marks: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group_marks}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    return rf"[-+]?{digits}(?:[eE][-+]?\d+)? ?%?"


_WITH_POINT, _WITH_COMMA = _pattern(".", ",' "), _pattern(",", ".' ")


def is_number(cell: str) -> bool:
    cell = cell.strip().translate(_SPELLINGS)
    return bool(re.fullmatch(_WITH_POINT, cell) or re.fullmatch(_WITH_COMMA, cell))


def is_gap(cell: str) -> bool:
    return cell.strip().casefold() in GAPS


def decimal_mark_of(cells: list[str]) -> str | None:
    """The mark that `cells` show to be the decimal one. 1,234 and 1.234 show nothing."""
    cells = [cell.strip().translate(_SPELLINGS) for cell in cells]
    fits = [
        (re.fullmatch(_WITH_POINT, c) is None, re.fullmatch(_WITH_COMMA, c) is None) for c in cells
    ]
    n_point, n_comma = fits.count((False, True)), fits.count((True, False))
    return None if n_point == n_comma == 0 else "." if n_point >= n_comma else ","


def as_numbers(column: pd.Series, decimal_mark: str | None = None) -> NDArray[np.float64]:
    """Read a column, with NaN for gaps. Errors name the row by the column's index."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    else:
        numbers = _parse(column.astype("string").fillna(""), decimal_mark)
    if np.isinf(numbers).any():
        raise cell_error(column, np.isinf(numbers), "is not a finite number")
    return np.asarray(numbers)


def _parse(column: pd.Series, decimal_mark: str | None) -> NDArray[np.float64]:
    codes, distinct = pd.factorize(column)
    cells = pd.Series(distinct).str.strip().str.translate(_SPELLINGS)
    mark = decimal_mark_of(cells.tolist()) or decimal_mark
    if mark is None and (has_comma := cells.str.fullmatch(r"[-+]?\d+,\d{3}")).any():
        raise cell_error(
            column,
            has_comma.to_numpy(bool)[codes],
            "could have a decimal comma or a thousands separator. Write the column with decimal "
            "points and no separators",
        )
    is_filled = ~cells.str.casefold().isin(GAPS)
    is_wrong = is_filled & ~cells.str.fullmatch(_WITH_COMMA if mark == "," else _WITH_POINT)
    if is_wrong.any():
        advice = "is not a number like the others. Correct it, or leave it empty"
        raise cell_error(column, is_wrong.to_numpy(bool)[codes], advice)
    plain = cells.str.replace(r"[.' %]" if mark == "," else r"[,' %]", "", regex=True)
    plain = plain.str.replace(",", ".").where(is_filled, "nan")
    numbers = plain.to_numpy(str).astype(np.float64)
    return np.asarray(
        np.where(cells.str.endswith("%").to_numpy(bool), numbers / 100, numbers)[codes]
    )


def cell_error(column: pd.Series, is_at_fault: NDArray[Any], fault: str) -> InputError:
    place = int(np.argmax(is_at_fault))
    where = f"row {column.index[place]}, column {column.name!r}"
    return InputError(f"{where}: {str(column.iloc[place])!r} {fault}")
