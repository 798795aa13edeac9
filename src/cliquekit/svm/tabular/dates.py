"""Recognise and read columns of dates and times, and turn them into features."""

import re
import warnings
from typing import TypedDict

import numpy as np
import pandas as pd

from cliquekit._io.errors import InputError
from cliquekit._io.tables.cells import is_missing_value, make_cell_error
from cliquekit._io.tables.table import strip_cells
from cliquekit.svm.matrices import Array

PERIODS = {"day": 86_400.0, "week": 7 * 86_400.0, "year": 365.2425 * 86_400}  # in seconds
_MIN_PERIODS = 0.95  # The rows must span this many periods, or a cycle would only repeat the trend.
# The closest two times may be at most this share of a period apart. So dates without a time get no
# daily cycle.
_MAX_STEP = 0.4

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"\d\d?(st|nd|rd|th)?", r"(1[6-9]|2[01])\d\d"
_TIME = r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?[ap]m)?"
_DATES = (
    rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?",
    rf"{_YEAR}[-/](0[1-9]|1[0-2])",
    rf"{_YEAR}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
    rf"[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR}|[0-3]?\d/[0-3]?\d/\d\d|[0-3]\d[-.][0-3]\d[-.]\d\d",
    rf"({_DAY}\.?[- ]?{_MONTH}|{_MONTH} {_DAY}),?[- ]?({_YEAR}|\d\d)|{_MONTH}[- ]{_YEAR}",
)
_STAMP = re.compile(
    rf"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({'|'.join(_DATES)})((t|,? +){_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_TIME_ALONE = re.compile(_TIME, re.IGNORECASE)
# A time zone is dropped, because daily patterns follow the local time.
_ZONE = re.compile(r"(:\d\d([.,]\d+)?) ?(z|utc|gmt|[-+]\d\d(:?\d\d)?)$", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"((?:[A-Za-z]+,? )?)(\d\d?)([-/.])(\d\d?)[-/.](?=\d)")


class DateColumn(TypedDict):
    """What a model keeps of a column of dates. Times are seconds since 1970."""

    day_first: bool | None  # None if no date in training showed it
    span: list[float]  # the first and the last time in training
    cycles: list[str]  # keys of PERIODS


def holds_dates(column: pd.Series) -> bool:
    """Say whether over 90% of a text column's distinct values are dates or times."""
    cells = [cell for cell in column.unique()[:1000] if not is_missing_value(cell)]
    n_stamps = sum(bool(_STAMP.fullmatch(_ZONE.sub(r"\1", cell))) for cell in cells)
    return n_stamps > 0.9 * len(cells)


def read_times(column: pd.Series, day_first: bool | None = None) -> Array:
    """Return seconds since 1970, and NaN for a missing value.

    `day_first` applies only if no date in the column shows the order. A cell that is no date raises
    InputError.
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        stamps = column.dt.tz_localize(None)
        return np.asarray((stamps - pd.Timestamp(0)) / pd.Timedelta(seconds=1), np.float64)
    texts = strip_cells(column.convert_dtypes())  # so that 20240131.0 loses its fraction
    codes, cells = pd.factorize(texts)
    cells = cells.to_numpy()
    detected = find_day_first(texts)
    day_first = day_first if detected is None else detected
    spellings = [_to_month_first(_ZONE.sub(r"\1", cell), day_first, column.name) for cell in cells]
    with warnings.catch_warnings(action="ignore"):
        times = read_times(pd.to_datetime(pd.Series(spellings), format="mixed", errors="coerce"))
    is_wrong = np.isnan(times)
    is_wrong[is_wrong] = [not is_missing_value(cell) for cell in cells[is_wrong]]
    if is_wrong.any():
        raise make_cell_error(
            texts, is_wrong[codes], "is no date, but the column's other cells are"
        )
    return np.asarray(times[codes])


def find_day_first(column: pd.Series) -> bool | None:
    """Say whether dates such as 03/04/2024 start with the day, if any of them shows it."""
    parts = [match for cell in column.unique() if (match := _DAY_AND_MONTH.match(cell))]
    by_day, by_month = (next((p.string for p in parts if int(p[n]) > 12), None) for n in (2, 4))
    if by_day and by_month:
        raise InputError(
            f"column {column.name!r} has the day first in {by_day!r}, and the month first in "
            f"{by_month!r}. Write its dates as YYYY-MM-DD"
        )
    if by_month:
        return False
    return True if by_day or any(match[3] == "." for match in parts) else None


def _to_month_first(cell: str, day_first: bool | None, name: object) -> str:
    """Put the month before the day, as pandas expects. Return "" for what is no date."""
    if not _STAMP.fullmatch(cell):
        return ""
    if _TIME_ALONE.fullmatch(cell):
        return f"1970-01-01 {cell}"  # pandas would add today's date
    if not (match := _DAY_AND_MONTH.match(cell)):
        return cell
    if day_first is None and int(match[2]) != int(match[4]):
        raise InputError(
            f"column {name!r}: {cell!r} could have the day or the month first, and no other date "
            "shows which. Write its dates as YYYY-MM-DD"
        )
    month, day = (match[4], match[2]) if day_first else (match[2], match[4])
    return f"{month}/{day}/{cell[match.end() :]}"


def describe_dates(times: Array, day_first: bool | None) -> DateColumn:
    """Choose the features that these times can teach: a trend, and the cycles that they cover."""
    distinct = np.unique(times[~np.isnan(times)])
    span, step = np.ptp(distinct), np.diff(distinct).min(initial=np.inf)
    cycles = [
        name
        for name, period in PERIODS.items()
        if span + step >= _MIN_PERIODS * period and step <= _MAX_STEP * period
    ]
    return DateColumn(day_first=day_first, span=distinct[[0, -1]].tolist(), cycles=cycles)


def has_days(column: DateColumn) -> bool:
    """Say whether the column has dates. Mere times of day are read as of 1 January 1970."""
    first, last = column["span"]
    return first < 0 or last >= PERIODS["day"]


def name_date_features(name: str, column: DateColumn) -> list[str]:
    waves = (f"{wave} of {cycle}" for cycle in column["cycles"] for wave in ("sine", "cosine"))
    return [f"{name}: {feature}" for feature in ("trend", *waves)]


def compute_date_features(times: Array, column: DateColumn) -> list[Array]:
    """Return the trend, and each cycle's sine and cosine.

    The trend is clipped to its range in training. A later date would otherwise be far from every
    support vector, and the kernel would ignore the other features too.
    """
    first, last = column["span"]
    angles = (2 * np.pi / PERIODS[cycle] * times for cycle in column["cycles"])
    waves = (wave(angle) for angle in angles for wave in (np.sin, np.cos))
    return [(times.clip(first, last) - first) / PERIODS["day"], *waves]
