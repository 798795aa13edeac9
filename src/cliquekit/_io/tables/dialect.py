"""Guess the separator of delimited text, and remove its comments."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from cliquekit._io.errors import InputError
from cliquekit._io.tables.cells import is_missing_value, is_number, is_word
from cliquekit._io.tables.header import Row, is_mostly_numbers

# On a tie the earlier wins: a file with semicolons may well have commas in its numbers.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 500, 100_000
_STRAY_QUOTE = re.compile('^[^"]*"[^"]*$')
_OTHER_SEPARATOR = re.compile(r'[";|]|,(?!\d+%?$)|(?<!\d),')  # except a decimal comma
_ANY_TEXT = re.compile(r"\S")
_UNCOMMENTED_LINE = re.compile(r"^(?![ \t]*[#%]+(?:\s|$)).*\S.*", re.MULTILINE)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield the cells of each row, without surrounding spaces, following CSV's quoting rules."""
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(
            f"this is not a table, a cell is too long, or a quotation mark is not closed ({error})"
        ) from error


def choose_sample_size(text: str) -> int:
    """Return how many lines to inspect when guessing the layout: fewer if the lines are long."""
    return min(_SAMPLED_LINES, 30 + _SAMPLED_CHARACTERS * text.count("\n") // (len(text) + 1))


def sample_lines(text: str) -> list[str]:
    """Return the first lines of the text that are neither blank nor plainly comments."""
    return [
        match[0] for match in islice(_UNCOMMENTED_LINE.finditer(text), choose_sample_size(text))
    ]


def guess_separator(lines: list[str]) -> str:
    """Return the separator that splits the most lines cleanly into the same number of cells."""

    def score_separator(separator: str) -> tuple[float, ...]:
        """Return a sort key that is higher the more evenly `separator` splits the lines."""
        is_space = separator == " "
        rows = split_rows(map(normalise_spaces, lines) if is_space else lines, separator)
        leftover = _OTHER_SEPARATOR if is_space else _STRAY_QUOTE
        clean_rows = [row for row in rows if not any(map(leftover.search, row))]
        [(width, n_even)] = Counter(map(len, clean_rows)).most_common(1) or [(1, 0)]
        if width == 1:  # if no separator splits anything, read the single column as CSV
            return (0.5 * (separator == ","),)
        n_tidy = sum(
            not any(map(_is_several_numbers, row)) for row in clean_rows if len(row) == width
        )
        # After the two counts, prefer a tab, semicolon or bar, which rarely occur inside cells.
        # Between comma and space, prefer the one that gives more columns.
        return n_even, n_tidy, separator not in ", ", width * (separator in ", ")

    return max(SEPARATORS, key=score_separator)


def _is_several_numbers(cell: str) -> bool:
    """Return whether a cell holds several numbers with spaces between them, as in "1 2 3"."""
    words = cell.split()
    return len(words) > 1 and not is_number(cell) and not any(map(is_word, words))


def normalise_spaces(text: str) -> str:
    """Turn tabs into spaces and drop trailing spaces, for a table that whitespace separates."""
    text = text.replace("\t", " ")
    return re.sub(r"(?m)(?<! ) +$", "", text) if " \n" in text or text.endswith(" ") else text


def strip_comments(text: str, separator: str) -> tuple[str, Row | None]:
    """Remove the comments that start with # or %, leaving empty lines so that row numbers hold.

    Return the text, and the cells of the last comment above the first row, if there is one. That
    comment may be the header.
    """
    if "#" not in text and "%" not in text:
        return text, None
    is_spaced = separator == " "
    if is_spaced:  # between spaces, a lone # cannot be part of a name, so it starts a comment
        text = _replace_outside_quotes(r"(?<=\S) +# .*", lambda _: "", text, separator)
    rows = list(split_rows(sample_lines(text), separator)) or [[""]]
    [(width, _)] = Counter(map(len, reversed(rows))).most_common(1)
    first_cells = [row[0] for row in rows[len(rows) // 2 :] if not row[0].startswith(("#", "%"))]
    has_names = not is_mostly_numbers(first_cells)
    if is_spaced:  # take "#go" for a name only if the second column has such names too
        has_names &= any(re.match(r"[#%]\S", cell) for row in rows for cell in row[1:2])
    top_end, last_top_comment = 0, None

    def blank_comment_line(match: re.Match[str]) -> str:
        """Return "" for a line that starts with # or %, or the line itself if it looks like data.

        Remember the cells of a comment that comes before all rows.
        """
        nonlocal top_end, last_top_comment
        mark, rest = match["mark"], match["rest"]
        [row] = split_rows([rest or '""'], separator)
        row[0] = mark + row[0]
        is_on_top = not _ANY_TEXT.search(text, top_end, match.start())
        has_comment_spacing = mark.endswith(" ") and (is_on_top or is_spaced or "#" in mark)
        if len(row) == width and (
            is_missing_value(row[0]) or (has_names and rest and not has_comment_spacing)
        ):
            return match[0]
        if is_on_top:
            top_end, last_top_comment = match.end(), row
        elif len(row) == width > 1 and not is_spaced:
            message = f"{match[0][:60]!r} is skipped as a comment. If it is data, quote its cells"
            warnings.warn(message, stacklevel=2)
        return ""

    def remove_trailing_comment(match: re.Match[str]) -> str:
        """Return "" for a #... that follows a full row ending in a number, or else keep it.

        Anywhere else the # may be part of a name.
        """
        line_start = text.rfind("\n", 0, match.start()) + 1
        [row] = split_rows([text[line_start : match.start()]], separator)
        return "" if len(row) == width and is_number(row[-1]) else match[0]

    text = _replace_outside_quotes(
        r"^[ \t]*(?P<mark>[#%]+ *)(?P<rest>.*)", blank_comment_line, text, separator
    )
    text = _replace_outside_quotes(r'(?<=\d) *#[^"\n]*$', remove_trailing_comment, text, separator)
    return text, last_top_comment


def _replace_outside_quotes(
    pattern: str, replace: Callable[[re.Match[str]], str], text: str, separator: str
) -> str:
    """Replace each match of `pattern` by `replace(match)`, except inside quoted cells."""
    if not re.search(pattern, text, re.MULTILINE):
        return text
    quoted = rf'(?P<quoted>(?<![^\n {re.escape(separator)}])"[^"]*(?:""[^"]*)*")'
    quoted_or_pattern = re.compile(f"{quoted}|{pattern}", re.MULTILINE)
    return quoted_or_pattern.sub(lambda match: match["quoted"] or replace(match), text)
