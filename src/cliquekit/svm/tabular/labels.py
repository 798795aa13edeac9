"""Labels as a file spells them, and as a model in Python gives them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cliquekit.svm.matrices import Array

_WHOLE_NUMBER = r"[-+]?(0|[1-9]\d{0,14})([.,]0*)?"
_TRUTH = {"false": False, "true": True}


def label_key(text: str) -> Any:
    """The same for all spellings of one label: 1, +1 and 1.0; TRUE and True. 007 stays apart."""
    if found := re.fullmatch(_WHOLE_NUMBER, text):
        return int(text[: found.end(1)])
    if re.fullmatch(r"[-+]?\d\.\d+e\+\d\d", text) and float(text).is_integer():  # NumPy's savetxt
        return int(float(text))
    return _TRUTH.get(text.casefold(), text)


def parse_labels(texts: Array) -> tuple[Array, dict[Any, str]]:
    """Return integers or booleans if all the labels are, else the text; and each one's spelling."""
    codes, distinct = pd.factorize(texts)
    keys = [label_key(text) for text in distinct]
    is_typed = {type(key) for key in keys} in ({int}, {bool})
    values = np.array(keys) if is_typed else np.array(distinct, object)
    first_spellings = dict(zip(values.tolist()[::-1], distinct[::-1], strict=True))
    return values[codes], first_spellings


def are_same(texts: Array, others: Array) -> Array:
    keys = {text: label_key(text) for text in {*texts, *others}}
    return np.array([keys[text] == keys[other] for text, other in zip(texts, others, strict=True)])
