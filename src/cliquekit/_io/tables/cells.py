"""Parse the numbers, missing values and names in a table's cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError

_MISSING_VALUE = re.compile(
    r"|-+|[?.]|#?n/?a|<na>|nan|null|none|missing|#[a-z/0]+[!?]", re.IGNORECASE
)
_TO_PLAIN_CHARACTERS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'", "\uff0e": "."}
    | dict.fromkeys("$€£¥", "")
)
# Accountants write -5 as (5) or as 5-.
_ACCOUNTANTS_MINUS = re.compile(r"^\((\d.*)\)$|^(\d.*)-$")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_UNPADDED_NUMBER = re.compile(r"-?(0|[1-9]\d{0,99})(?:([.,])(\d*))?([eE]\+\d\d)?", re.ASCII)
# Squares of larger numbers overflow.
_MAX_MAGNITUDE = 1e150


def _compile_number_pattern(decimal_mark: str, group_marks: str) -> re.Pattern[str]:
    """Compile a regex for numbers with this decimal mark and these thousands separators."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group_marks}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    return re.compile(rf"[-+]?{digits}(?:[eE][-+]?\d+)? ?%?")


_POINT_NUMBER, _POINT_TO_PLAIN = _compile_number_pattern(".", ",' "), str.maketrans("", "", ",' %")
_COMMA_NUMBER, _COMMA_TO_PLAIN = (
    _compile_number_pattern(",", ".' "),
    str.maketrans(",", ".", ".' %"),
)


def _normalise_number(cell: str) -> str:
    """Rewrite a cell's number plainly: no currency sign, ASCII marks, and any minus in front."""
    return _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell.translate(_TO_PLAIN_CHARACTERS).strip())


def is_number(cell: str) -> bool:
    """Return whether a cell holds a number, with a point or a comma as its decimal mark."""
    return bool(
        _POINT_NUMBER.fullmatch(plain := _normalise_number(cell)) or _COMMA_NUMBER.fullmatch(plain)
    )


def is_missing_value(cell: str) -> bool:
    """Return whether a cell stands for a missing value, such as "", "-", "NA" or "#DIV/0!"."""
    return bool(_MISSING_VALUE.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    """Return whether a cell is text: neither a number nor a missing value."""
    return not (is_number(cell) or is_missing_value(cell))


def normalise_cell_text(cell: str) -> str:
    """Normalise a cell's accents and spaces, so that names that look the same compare equal."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def parse_whole_number(cell: str, decimal_mark: str | None = ".") -> int | None:
    """Return the integer that a cell spells, as in 7, 7.0 or 7.0e+00, or else None.

    007 and +7 give None, since they may be codes. So does 7,000, unless the comma is the
    `decimal_mark`, since it may mean seven thousand.
    """
    match = _UNPADDED_NUMBER.fullmatch(cell)
    if not match or (match[3] == "000" and not match[4] and match[2] != decimal_mark):
        return None
    value = Decimal(cell.replace(",", "."))
    return int(value) if value == int(value) else None


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, "." or ",", that most of the unambiguous cells use.

    Return None if no cell settles it. 1,234 and 1.234 do not, as each can be read both ways.
    """
    fits = Counter(
        (bool(_POINT_NUMBER.fullmatch(cell)), bool(_COMMA_NUMBER.fullmatch(cell)))
        for cell in map(_normalise_number, cells)
    )
    n_point, n_comma = fits[True, False], fits[False, True]
    if n_point == n_comma == 0:
        return None
    return "." if n_point >= n_comma else ","


def parse_number_column(
    column: pd.Series, decimal_mark: str | None = ".", *, is_mark_forced: bool = False
) -> NDArray[np.float64]:
    """Parse a column as floats, with NaN for missing values.

    If the column's own cells show a decimal mark, that overrules `decimal_mark`, unless
    `is_mark_forced`. A cell that is not a usable number raises InputError, which takes the row
    number from the column's index.
    """
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    else:
        codes, distinct = pd.factorize(column.astype("string").fillna(""))
        cells, values = distinct.tolist(), np.empty(len(distinct))
        mark = decimal_mark if is_mark_forced else detect_decimal_mark(cells) or decimal_mark
        for code, cell in enumerate(cells):
            try:
                values[code] = _parse_number(_normalise_number(cell), mark)
            except InputError as error:
                raise make_cell_error(column, codes == code, str(error)) from None
        numbers = values[codes]
    if (is_huge := np.abs(numbers) > _MAX_MAGNITUDE).any():
        raise make_cell_error(
            column, is_huge, "is not a finite number, or too large to compute with"
        )
    return np.asarray(numbers)


def _parse_number(cell: str, decimal_mark: str | None) -> float:
    """Parse a normalised cell as a float: NaN if it is missing, and 0.05 for "5%".

    Raise InputError if it is not a number, or has a point or comma while `decimal_mark` is None.
    """
    if is_missing_value(cell):
        return np.nan
    if not (_COMMA_NUMBER if decimal_mark == "," else _POINT_NUMBER).fullmatch(cell):
        if _INFINITY.fullmatch(cell):
            return np.inf
        kind = f"with the decimal mark {decimal_mark!r}" if is_number(cell) else "like the others"
        raise InputError(f"is not a number {kind}. Correct it, or leave it empty")
    if decimal_mark is None and ("," in cell or "." in cell):
        raise InputError(
            "could have a decimal mark or a thousands separator. Give the file's decimal mark, as "
            "--decimal , or --decimal ."
        )
    digits = cell.translate(_COMMA_TO_PLAIN if decimal_mark == "," else _POINT_TO_PLAIN)
    return float(digits) / (100 if cell.endswith("%") else 1)


def make_cell_error(column: pd.Series, is_at_fault: NDArray[Any], fault: str) -> InputError:
    """Return an InputError about the first cell of `column` for which `is_at_fault` is true.

    The message gives the cell's row, column and value, followed by the text `fault`.
    """
    position = int(np.argmax(is_at_fault))
    location = f"row {column.index[position]}, column {column.name!r}"
    return InputError(f"{location}: {str(column.iloc[position])!r} {fault}")
