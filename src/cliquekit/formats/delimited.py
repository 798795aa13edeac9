"""The cells of an edge list or a list of weights."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.layout import SAMPLED_LINES, Layout, Row, delimiter_of, layout_from, split_lines
from cliquekit._io.numbers import as_numbers, cell_error
from cliquekit.formats.comments import without_comments
from cliquekit.formats.first_row import find_start
from cliquekit.formats.listing import as_integers_if_whole

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_SPACED_ROW = re.compile(rf"{_NUMBER}(\s+{_NUMBER})+|([^\s,;|]+ +){{2}}{_NUMBER}")
_PUNCTUATED_NAME = r"[(\[]\d+|\d+[)\]:,]|<?-+>|--"


def content_and_layout(text: str, is_header: Callable[[Row], bool]) -> tuple[bytes, Layout]:
    """Return the text without its comments, but with its lines in place; and its layout."""
    if "\0" in text:
        raise InputError("this is no graph file, or not UTF-8 text. Save it as UTF-8")
    text = without_comments(text.replace("\ufeff", ""), is_header)  # joined files have several
    lines = _first_lines(text)
    if not any(lines):
        raise InputError("no graph here: the file is empty, or has only comments")
    if _is_spaced([line for line in lines if line]):
        delimiter, text = " ", text.replace("\t", " ")
    else:
        delimiter = delimiter_of(lines)
    if " \n" in text or text.endswith(" "):
        text = re.sub(r"(?m)(?<! ) +$", "", text)
    rows = split_lines(_first_lines(text), delimiter)
    first, has_header = find_start(rows, is_header)
    if has_header and not any(map(any, rows[first + 1 :])):
        raise InputError("there is a header, but no row below it")
    return text.encode(), layout_from(rows, delimiter, first, has_header=has_header)


def weights_in(column: pd.Series, layout: Layout) -> NDArray[Any]:
    if pd.api.types.is_integer_dtype(column):
        return np.asarray(column)
    numbers = as_numbers(column, layout.decimal_mark)
    if np.isnan(numbers).any():
        raise cell_error(
            column.astype(object).fillna(""),
            np.isnan(numbers),
            "is no number, but a weight must be",
        )
    return as_integers_if_whole(numbers)


def names_in(column: pd.Series) -> pd.Series:
    # Names that look the same are the same, however their accents and spaces were typed.
    codes, spellings = pd.factorize(column.fillna(""))
    distinct = pd.Series(spellings).str.normalize("NFC").str.replace("\xa0", " ").str.strip()
    names = pd.Series(distinct.to_numpy()[codes], column.index, name=column.name)
    if (names == "").any():
        raise cell_error(names, np.asarray(names == ""), "is empty, but a node is needed here")
    if (is_odd := distinct.str.fullmatch(_PUNCTUATED_NAME)).any():
        fault = "is no plain name. Write just the nodes, with no brackets, colons or arrows"
        raise cell_error(names, np.asarray(names.isin(distinct[is_odd])), fault)
    return names


def _first_lines(text: str) -> list[str]:
    return [line.strip(" ") for line in text.split("\n", SAMPLED_LINES)[:SAMPLED_LINES]]


def _is_spaced(lines: list[str]) -> bool:
    """Whether any mix of spaces and tabs separates the cells."""
    later = [line.strip() for line in lines[len(lines) // 2 :]]
    if 2 * sum(bool(_SPACED_ROW.fullmatch(line)) for line in later) > len(later):
        return True
    is_mixed = len({"\t" in line.strip() for line in lines}) == 2
    return (
        is_mixed
        and len({len(line.split()) for line in lines}) == 1
        and delimiter_of(lines) in " \t"
    )
