"""Parse labels and categories, and match their different spellings."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cliquekit._io.tables.cells import normalise_cell_text, parse_whole_number
from cliquekit.svm.matrices import Array

_TRUTH = {"false": False, "true": True}


def normalise_label(text: str) -> Any:
    """Return a value that all spellings of a label share: 1, +1 and 1.0; TRUE and True.

    007 stays different from 7.
    """
    number = parse_whole_number(text.removeprefix("+"))
    if number is not None and abs(number) < 10**15:
        return number
    return _TRUTH.get(text.casefold(), normalise_cell_text(text))


def parse_labels(texts: Array) -> tuple[Array, dict[Any, str]]:
    """Return the labels' values, and each value's first spelling.

    The values are integers or booleans if all the labels are, and otherwise text.
    """
    codes, distinct = pd.factorize(texts)
    keys = [normalise_label(text) for text in distinct]
    is_typed = {type(key) for key in keys} in ({int}, {bool})
    # Beside 1, the label 1.000 is more likely a thousand than another spelling.
    is_typed &= len({*keys}) == len(keys) or not any(text.endswith(".000") for text in distinct)
    values = (
        np.array(keys) if is_typed else match_spellings(distinct, distinct, normalise_cell_text)
    )
    first_spellings = dict(zip(values.tolist()[::-1], distinct[::-1], strict=True))
    return values[codes], first_spellings


def match_spellings(cells: Array, known: Sequence[str], key: Callable[[str], Any]) -> Array:
    """Spell each cell as the known text that looks the same, or else that has the same `key`."""
    same, alike = (
        {by(text): text for text in reversed(known)} for by in (normalise_cell_text, key)
    )
    codes, distinct = pd.factorize(cells)
    spellings = [
        same.get(normalise_cell_text(cell), alike.get(key(cell), cell)) for cell in distinct
    ]
    return np.asarray(np.array(spellings, object)[codes])


def encode_outlier_labels(cells: Array, spellings: Sequence[str]) -> Array:
    """Return 0 for the usual label, 1 for the rare one, and NaN for any other.

    `spellings` has the usual label first.
    """
    codes = pd.Index(spellings).get_indexer(match_spellings(cells, spellings, normalise_label))
    return np.where(codes < 0, np.nan, codes)
