"""The separator and the comments of delimited text."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from cliquekit._io.errors import InputError
from cliquekit._io.tables.cells import is_gap, is_number, is_word
from cliquekit._io.tables.header import Row, is_mostly_numbers

# On a tie the earlier wins: a file with semicolons may well have commas in its numbers.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 500, 100_000
_STRAY_QUOTE = re.compile('^[^"]*"[^"]*$')
_OTHER_SEPARATOR = re.compile(r'[";|]|,(?!\d+%?$)|(?<!\d),')  # a decimal comma is none
_ANY_TEXT = re.compile(r"\S")
_UNCOMMENTED_LINE = re.compile(r"^(?![ \t]*[#%]+(?:\s|$)).*\S.*", re.MULTILINE)


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(
            f"this is not a table, a cell is too long, or a quotation mark is not closed ({error})"
        ) from error


def sample_size(text: str) -> int:
    """In lines. A wide table shows as much in fewer."""
    return min(_SAMPLED_LINES, 30 + _SAMPLED_CHARACTERS * text.count("\n") // (len(text) + 1))


def sampled_lines(text: str) -> list[str]:
    return [found[0] for found in islice(_UNCOMMENTED_LINE.finditer(text), sample_size(text))]


def separator_of(lines: list[str]) -> str:
    """The one that splits most lines cleanly into the same number of cells."""

    def merit(separator: str) -> tuple[float, ...]:
        is_space = separator == " "
        rows = split(map(spaced, lines) if is_space else lines, separator)
        leftover = _OTHER_SEPARATOR if is_space else _STRAY_QUOTE
        clean = [row for row in rows if not any(map(leftover.search, row))]
        [(width, n_even)] = Counter(map(len, clean)).most_common(1) or [(1, 0)]
        if width == 1:  # so one column, which nothing splits, is CSV
            return (0.5 * (separator == ","),)
        n_tidy = sum(not any(map(_is_several_numbers, row)) for row in clean if len(row) == width)
        return n_even, n_tidy, separator not in ", ", width * (separator in ", ")

    return max(SEPARATORS, key=merit)


def _is_several_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and not is_number(cell) and not any(map(is_word, words))


def spaced(text: str) -> str:
    """Where spaces separate the cells, so does any mix of spaces and tabs."""
    text = text.replace("\t", " ")
    return re.sub(r"(?m)(?<! ) +$", "", text) if " \n" in text or text.endswith(" ") else text


def without_comments(text: str, separator: str) -> tuple[str, Row | None]:
    """Return the text with its lines in place, and the cells of the last comment on top."""
    if "#" not in text and "%" not in text:
        return text, None
    is_spaced = separator == " "
    if is_spaced:  # a # on its own can be no part of a name here
        text = _sub_unquoted(r"(?<=\S) +# .*", lambda _: "", text, separator)
    rows = list(split(sampled_lines(text), separator)) or [[""]]
    [(width, _)] = Counter(map(len, reversed(rows))).most_common(1)
    firsts = [row[0] for row in rows[len(rows) // 2 :] if not row[0].startswith(("#", "%"))]
    has_names = not is_mostly_numbers(firsts)
    if is_spaced:  # "#go" is a name only where such names also come second
        has_names &= any(re.match(r"[#%]\S", cell) for row in rows for cell in row[1:2])
    top_end, last_on_top = 0, None

    def replace_line(found: re.Match[str]) -> str:
        nonlocal top_end, last_on_top
        mark, rest = found["mark"], found["rest"]
        [row] = split([rest or '""'], separator)
        row[0] = mark + row[0]
        is_on_top = not _ANY_TEXT.search(text, top_end, found.start())
        is_set_off = mark.endswith(" ") and (is_on_top or is_spaced or "#" in mark)
        if len(row) == width and (is_gap(row[0]) or (has_names and rest and not is_set_off)):
            return found[0]
        if is_on_top:
            top_end, last_on_top = found.end(), row
        elif len(row) == width > 1 and not is_spaced:
            message = f"{found[0][:60]!r} is skipped as a comment. If it is data, quote its cells"
            warnings.warn(message, stacklevel=2)
        return ""

    def replace_remark(found: re.Match[str]) -> str:
        """A name may hold a #, but after a number that ends the row it starts a comment."""
        [row] = split([text[text.rfind("\n", 0, found.start()) + 1 : found.start()]], separator)
        return "" if len(row) == width and is_number(row[-1]) else found[0]

    text = _sub_unquoted(r"^[ \t]*(?P<mark>[#%]+ *)(?P<rest>.*)", replace_line, text, separator)
    return _sub_unquoted(r'(?<=\d) *#[^"\n]*$', replace_remark, text, separator), last_on_top


def _sub_unquoted(
    pattern: str, replace: Callable[[re.Match[str]], str], text: str, separator: str
) -> str:
    if not re.search(pattern, text, re.MULTILINE):
        return text
    quoted = rf'(?P<quoted>(?<![^\n {re.escape(separator)}])"[^"]*(?:""[^"]*)*")'
    either = re.compile(f"{quoted}|{pattern}", re.MULTILINE)
    return either.sub(lambda found: found["quoted"] or replace(found), text)
