"""Where the rows of an edge list or a list of weights begin, and how their cells are separated.

Unlike in a table of features, any word can be data. So a row on top counts as a title or a header
only if its words do not come again as nodes.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.layout import Layout, Row, delimiter_of, layout_from, split_lines
from cliquekit._io.numbers import as_numbers, cell_error, is_gap, is_number
from cliquekit.formats.listing import are_whole

_SAMPLED_LINES = 2000
_MAX_TITLE_ROWS = 10
_NUMBER = r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_SPACED_ROW = re.compile(rf"{_NUMBER}(\s+{_NUMBER})+|([^\s,;|]+ +){{2}}{_NUMBER}")


def read_layout_of(text: str, is_header: Callable[[Row], bool]) -> tuple[bytes, Layout]:
    """Return the text without its comments, but with its lines in place; and its layout."""
    if "\0" in text:
        raise InputError("this is no graph file, or not UTF-8 text. Save it as UTF-8")
    text = _without_comments(text)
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
    first, has_header = _find_start(rows, is_header)
    return text.encode(), layout_from(rows, delimiter, first, has_header=has_header)


def columns_like(pattern: str, names: Row) -> Row:
    """Those that match, whatever their case and punctuation."""
    return [name for name in names if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))]


def weights_in(column: pd.Series, layout: Layout) -> NDArray[Any]:
    if pd.api.types.is_integer_dtype(column):
        return np.asarray(column)
    numbers = as_numbers(column, layout.decimal_mark)
    if np.isnan(numbers).any():
        raise cell_error(column, np.isnan(numbers), "is no number, but a weight must be")
    return numbers.astype(np.int64) if are_whole(numbers) else numbers


def names_in(column: pd.Series) -> pd.Series:
    names = column.fillna("").str.strip()
    if (names == "").any():
        raise cell_error(names, np.asarray(names == ""), "is empty, but a node is needed here")
    return names


def _first_lines(text: str) -> list[str]:
    return [line.strip(" ") for line in text.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]]


def _without_comments(text: str) -> str:
    if "#" not in text and "%" not in text:
        return text
    text = re.sub(r"(?m)^[ \t]*[#%]+(?:[ \t].*)?$", "", text)
    others = [line for line in _first_lines(text) if line and line[0] not in "#%"]
    later = "\n".join(line.partition("#")[0] for line in others[len(others) // 2 :])
    if later and not re.search(r"[^\W\deE]", later):  # only numbers, but #N/A is no comment
        return re.sub(r"(?m)^[ \t]*%.*|#(?!N/A|[A-Z/0]+[!?]).*", "", text)
    # Among names, #python may be one.
    if re.search("[,;\t]", later or text):
        return re.sub(r"(?m)^[#%][^,;\t\n]*$", "", text)
    has_tags = any(re.match(r"\S+ +[#%]\S", line) for line in _first_lines(text))
    return re.sub(r" +# .*" if has_tags else r"(?m)^[#%].*| +# .*", "", text)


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


def _find_start(rows: list[Row], is_header: Callable[[Row], bool]) -> tuple[int, bool]:
    """Return the place of the header or else of the first data, and whether it is a header."""
    filled = [place for place, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("no graph here: the file has only empty cells")
    later = [rows[place] for place in filled[len(filled) // 2 :]]
    [(width, _)] = Counter(sum(map(bool, row)) for row in reversed(later)).most_common(1)
    numeric = _numeric_columns([row for row in later if not is_header(row)])
    first_data = None
    for rank, place in enumerate(filled[:_MAX_TITLE_ROWS]):
        row = rows[place]
        words = [cell for cell in row if cell]
        below = {cell for other in filled[rank + 1 :] if rows[other] != row for cell in rows[other]}
        recurs = any(word in below for word in words[:2])
        if is_header(row) and not recurs:
            return place, True
        numbers = [row[column] for column in numeric if column < len(row) and row[column]]
        is_full = len(words) >= width and len(row) <= max(map(len, later))
        is_like_data = is_full and all(is_number(cell) or is_gap(cell) for cell in numbers)
        if is_like_data or (recurs and 2 <= len(words) <= width) or _are_numbers(words):
            first_data = place if first_data is None else first_data
            if numeric or recurs:
                break
    if first_data is None:
        first_data = filled[min(_MAX_TITLE_ROWS, len(filled) - 1)]
    above = [place for place in filled if place < first_data]
    if above and sum(map(bool, rows[above[-1]])) >= width - (not rows[above[-1]][0]):
        is_title = len(rows[above[-1]]) > max(map(len, later))
        return (first_data, False) if is_title else (above[-1], True)
    return first_data, False


def _numeric_columns(rows: list[Row]) -> list[int]:
    """Those in which nine cells in ten are numbers. In the first two, NA may be a name."""
    balance: Counter[int] = Counter()
    for column, cell in (pair for row in rows for pair in enumerate(row) if pair[1]):
        balance[column] += 1 if is_number(cell) or (column > 1 and is_gap(cell)) else -9
    return [*+balance]


def _are_numbers(words: list[str]) -> bool:
    return len(words) > 1 and all(map(is_number, words))
