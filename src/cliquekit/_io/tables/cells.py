"""Numbers, gaps and names, as they are written in a table's cells."""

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

_GAPS = re.compile(r"|-+|[?.]|#?n/?a|<na>|nan|null|none|missing|#[a-z/0]+[!?]", re.IGNORECASE)
_SPELLINGS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'", "\uff0e": "."}
    | dict.fromkeys("$€£¥", "")
)
_ACCOUNTANTS_MINUS = re.compile(r"^\((\d.*)\)$|^(\d.*)-$")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_UNPADDED = re.compile(r"-?(0|[1-9]\d{0,99})(?:([.,])(\d*))?([eE]\+\d\d)?", re.ASCII)
# Squares of larger numbers overflow.
_LARGEST = 1e150


def _pattern(decimal_mark: str, group_marks: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group_marks}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    return re.compile(rf"[-+]?{digits}(?:[eE][-+]?\d+)? ?%?")


_WITH_POINT, _FROM_POINT = _pattern(".", ",' "), str.maketrans("", "", ",' %")
_WITH_COMMA, _FROM_COMMA = _pattern(",", ".' "), str.maketrans(",", ".", ".' %")


def _plain(cell: str) -> str:
    return _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell.translate(_SPELLINGS).strip())


def is_number(cell: str) -> bool:
    return bool(_WITH_POINT.fullmatch(plain := _plain(cell)) or _WITH_COMMA.fullmatch(plain))


def is_gap(cell: str) -> bool:
    """Whether this is what people and spreadsheets write for a number that they do not have."""
    return bool(_GAPS.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    return not (is_number(cell) or is_gap(cell))


def canonical(cell: str) -> str:
    """Text that looks the same is the same, however its accents and spaces were typed."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def whole_number(cell: str, decimal_mark: str | None = ".") -> int | None:
    """7 for 7, 7.0 and 7.0e+00. None for 007 and +7, and for 7,000 unless the mark says so."""
    found = _UNPADDED.fullmatch(cell)
    if not found or (found[3] == "000" and not found[4] and found[2] != decimal_mark):
        return None
    value = Decimal(cell.replace(",", "."))
    return int(value) if value == int(value) else None


def decimal_mark_of(cells: Iterable[str]) -> str | None:
    """The mark that `cells` show to be the decimal one. 1,234 and 1.234 show nothing."""
    fits = Counter(
        (bool(_WITH_POINT.fullmatch(cell)), bool(_WITH_COMMA.fullmatch(cell)))
        for cell in map(_plain, cells)
    )
    n_point, n_comma = fits[True, False], fits[False, True]
    if n_point == n_comma == 0:
        return None
    return "." if n_point >= n_comma else ","


def as_numbers(
    column: pd.Series, decimal_mark: str | None = ".", *, is_given: bool = False
) -> NDArray[np.float64]:
    """Read a column, with NaN for gaps. Errors name the row by the column's index.

    A mark that the column's own cells show comes before one that the user has not given.
    """
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    else:
        codes, distinct = pd.factorize(column.astype("string").fillna(""))
        cells, values = distinct.tolist(), np.empty(len(distinct))
        mark = decimal_mark if is_given else decimal_mark_of(cells) or decimal_mark
        for code, cell in enumerate(cells):
            try:
                values[code] = _parse(_plain(cell), mark)
            except InputError as error:
                raise cell_error(column, codes == code, str(error)) from None
        numbers = values[codes]
    if (is_huge := np.abs(numbers) > _LARGEST).any():
        raise cell_error(column, is_huge, "is not a finite number, or too large to compute with")
    return np.asarray(numbers)


def _parse(cell: str, decimal_mark: str | None) -> float:
    if is_gap(cell):
        return np.nan
    if not (_WITH_COMMA if decimal_mark == "," else _WITH_POINT).fullmatch(cell):
        if _INFINITY.fullmatch(cell):
            return np.inf
        kind = f"with the decimal mark {decimal_mark!r}" if is_number(cell) else "like the others"
        raise InputError(f"is not a number {kind}. Correct it, or leave it empty")
    if decimal_mark is None and ("," in cell or "." in cell):
        raise InputError(
            "could have a decimal mark or a thousands separator. Give the file's decimal mark, as "
            "--decimal , or --decimal ."
        )
    digits = cell.translate(_FROM_COMMA if decimal_mark == "," else _FROM_POINT)
    return float(digits) / (100 if cell.endswith("%") else 1)


def cell_error(column: pd.Series, is_at_fault: NDArray[Any], fault: str) -> InputError:
    place = int(np.argmax(is_at_fault))
    where = f"row {column.index[place]}, column {column.name!r}"
    return InputError(f"{where}: {str(column.iloc[place])!r} {fault}")
