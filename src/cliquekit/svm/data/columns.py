"""Deciding which columns of a training table are numbers, which are text, and which are no use."""

import re
import warnings

import numpy as np
import pandas as pd

from cliquekit._io.numbers import as_numbers, is_gap, is_number

# With more distinct values than this, a few words among numbers are typing errors ("12 kg"); with
# fewer, they are categories ("3+").
_MAX_CODES = 20
_MIN_NUMBER_SHARE = 0.95
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|key|uuid)|unnamed: 0)|.*[a-z](Id|ID)")


def holds_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_gap(cell)]
    distinct = set(filled)
    if any(re.fullmatch(r"0\d+", cell) for cell in distinct):  # codes, such as postcodes
        return False
    words = {cell for cell in distinct if not is_number(cell)}
    n_words = sum(cell in words for cell in filled)
    is_nearly = len(distinct) > _MAX_CODES and n_words <= (1 - _MIN_NUMBER_SHARE) * len(filled)
    return not words or is_nearly


def useful_columns(table: pd.DataFrame, texts: list[str], decimal_mark: str | None) -> pd.DataFrame:
    """Return `table` with its numbers parsed, and without empty or id-like columns."""
    kept = {}
    for name, column in table.items():
        if name not in texts:
            column = pd.Series(as_numbers(column, decimal_mark), table.index)
        values = column.dropna()
        if _is_like_an_id(str(name), values, is_text=name in texts):
            warnings.warn(
                f"column {name!r} is left out: like an id, it has a new value in most rows",
                stacklevel=2,
            )
        elif len(values):
            kept[name] = column
    return pd.DataFrame(kept, table.index)


def _is_like_an_id(name: str, values: pd.Series, *, is_text: bool) -> bool:
    is_named_so = bool(_ID_NAME.fullmatch(name))
    if not is_text and (values != np.round(values)).any():
        return False
    n_distinct = values.nunique()
    if n_distinct <= max(len(values) / 2, 2 if is_named_so else _MAX_CODES):
        return False
    if is_text or is_named_so:
        return True
    # Incomes may all differ too, but they do not count up.
    return bool(n_distinct == len(values) and np.ptp(values) < 1.5 * n_distinct)
