"""Decide which columns of a training table are numbers, dates or text, and which to drop."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cliquekit._io.tables import Table
from cliquekit._io.tables.cells import is_missing_value, is_number, is_word
from cliquekit.svm.tabular.dates import (
    DateColumn,
    describe_dates,
    find_day_first,
    holds_dates,
    read_times,
)

# With more distinct numbers than this, a few words among them are typing errors ("12 kg"); with
# fewer, they are categories ("3+").
_MAX_CODES = 20
# Up to this many distinct values are no sign of an id, unless the column is named like one.
_FEW_VALUES = 20
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|index|key|unnamed: 0)|.*[a-z](Id|ID)")
_DATE_NAME = re.compile(r"date|day|datum|fecha|(^|_)dt$", re.IGNORECASE)


def _holds_numbers(cells: Iterable[str]) -> bool:
    """Say whether a text column holds quantities, and not codes or categories."""
    counts = {cell: count for cell, count in Counter(cells).items() if not is_missing_value(cell)}
    numbers = [cell for cell in counts if is_number(cell)]
    is_padded = [bool(re.fullmatch(r"0\d+", cell.strip())) for cell in numbers]
    if any(is_padded) and (len(numbers) <= _MAX_CODES or len(set(map(len, numbers))) == 1):
        return False  # numbers with leading zeros are codes, such as postcodes
    n_words = len(counts) - len(numbers)
    is_mostly_numbers = 2 * sum(counts[cell] for cell in numbers) > sum(counts.values())
    return bool(numbers) and (
        n_words == 0 or (is_mostly_numbers and n_words <= _MAX_CODES < len(numbers))
    )


def parse_feature_columns(
    table: Table, names: Iterable[str]
) -> tuple[pd.DataFrame, dict[str, DateColumn]]:
    """Parse the named columns, and drop those that are empty or like an id.

    Return the table, and a description of each column of dates.
    """
    kept, dates = {}, {}
    for name in names:
        column = table.frame[name]
        if _may_hold_dates(table, name) and holds_dates(texts := table.read_as_text(name)):
            times = read_times(texts)
            kept[name] = pd.Series(pd.to_datetime(times, unit="s"), column.index)
            dates[name] = describe_dates(times, find_day_first(texts))
            continue
        is_text = name in table.categorical or (table.is_text(name) and not _holds_numbers(column))
        if not is_text:
            column = pd.Series(table.read_as_numbers(name), column.index)
        values = column[column != ""] if is_text else column.dropna()
        if _is_like_an_id(name, values, is_text=is_text):
            message = f"column {name!r} is left out: like an id, it has a new value in most rows"
            warnings.warn(message, stacklevel=2)
        elif len(values):
            kept[name] = column
            if is_text and name not in table.categorical:
                _warn_of_words_among_numbers(name, values)
    return pd.DataFrame(kept, table.frame.index), dates


def _may_hold_dates(table: Table, name: str) -> bool:
    """Say whether to look for dates in a column.

    Numbers such as 20240131 could be amounts, so they count only if the column's name suggests
    dates.
    """
    return table.is_text(name) or bool(_DATE_NAME.search(name))


def _warn_of_words_among_numbers(name: str, values: pd.Series) -> None:
    """Warn if a text column is mostly numbers, since a stray word may have made it text."""
    counts = values.value_counts()
    words = [cell for cell in counts.index if is_word(cell)]
    if words and 2 * counts[words].sum() < sum(n for cell, n in counts.items() if is_number(cell)):
        message = f"column {name!r} counts as text, not as numbers, because it holds {words[0]!r}"
        warnings.warn(message, stacklevel=2)


def _is_like_an_id(name: str, values: pd.Series, *, is_text: bool) -> bool:
    """Say whether a column identifies rows, by its name and its number of distinct values."""
    if not is_text and (values != np.round(values)).any():
        return False
    n_distinct = values.nunique()
    if _ID_NAME.fullmatch(name):
        # With two values, or few for its length, it is a code such as region_id.
        return bool(n_distinct > max(2, min(_FEW_VALUES, len(values) / 2), len(values) / 10))
    if n_distinct <= max(len(values) / 2, _FEW_VALUES):
        return False
    # Quantities such as incomes may all differ too, but only ids are consecutive numbers.
    return is_text or bool(n_distinct == len(values) == np.ptp(values) + 1)
