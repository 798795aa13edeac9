"""Tell the times in a temporal list of edges from weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_UNIX_TIMES = (3.15e8, 2.2e9)  # from 1980 to 2039
_TICKS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_DATE_NUMBERS = (1900_01_01, 2039_12_31)


def is_like_time_stamps(numbers: NDArray[Any]) -> bool:
    """Return whether numbers look like dates such as 20240131, or like Unix times in any unit.

    Round numbers do not. A 0 is ignored, because it stands for an unknown time.
    """
    known = numbers[np.isfinite(numbers) & (numbers != 0)]
    if len(known) == 0:
        return False
    if _DATE_NUMBERS[0] <= known.min() and known.max() <= _DATE_NUMBERS[1]:
        is_day = np.isin(known % 100, range(1, 32))
        return bool((is_day & np.isin(known // 100 % 100, range(1, 13))).all())
    early, late = np.quantile(known, [0.1, 0.9])  # a few times may be wrong
    return any(
        _UNIX_TIMES[0] < early / unit and late / unit < _UNIX_TIMES[1]
        for unit in _TICKS_PER_SECOND
        if (known % (100_000 * unit)).any()
    )
