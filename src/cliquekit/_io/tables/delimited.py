"""Reading delimited text. The first rows show its layout, and pandas reads the whole by it."""

import csv
import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

import numpy as np
import pandas as pd

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables import dialect
from cliquekit._io.tables.cells import as_numbers, is_gap, is_number
from cliquekit._io.tables.header import HeaderRule, Row, Top, column_of
from cliquekit._io.tables.table import UNNAMED, Table, stripped

_PLAIN_NUMBER = re.compile(r"|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PADDED_NUMBER = re.compile(rb'[0+](?<![^-\s",;|][0+])(?<!\d-0)\d')  # as in 007 or +7
_TOTAL = re.compile(r"(?i)((grand )?total[es]?|totaal|sum|summe|gesamt|somme|suma|合[计計]):?")


def read_delimited(source: Source, rule: HeaderRule) -> Table:
    options, text = source.options, _text_of(source)
    separator = options.separator or dialect.separator_of(dialect.sampled_lines(text))
    text = dialect.spaced(text) if separator == " " else text
    text, comment = dialect.without_comments(text, separator)
    sample, content = _first_rows(text, separator), text.encode()
    del text  # it may be large
    if not sample:
        raise InputError("the file is empty, or has only comments")
    rows = list(sample.values())
    header, first, titles = Top(sample, is_spaced=separator == " ").start(
        comment, options.header, rule
    )
    if first == len(rows):
        raise InputError("there is a header, but no rows below it")
    body = _Body(content, separator, list(sample)[first], rows[first:], _names(header, rows[first]))
    source.check_cells((content.count(b"\n") + 1) * len(body.names))
    frame = body.read(keeps_text=options.decimal == "," or _may_have_commas(content, separator))
    if header is not None:  # files that were joined repeat it
        named = {name: cell for name, cell in zip(body.names, header, strict=True) if cell}
        frame = frame[~frame[list(named)].eq(pd.Series(named)).all(axis=1)]
    form = f"cells between {dialect.SEPARATORS.get(separator, repr(separator))}"
    form = f"{'a' if header else 'no'} header, {form}, and data from row {body.first_number}"
    table = Table(frame, body.reread, source, form, header is not None, separator, titles)
    header_number = list(sample)[first - 1] if header else body.first_number - 1
    table.list_empty_rows = partial(body.list_empty_rows, header_number)
    _drop_total(table)
    return table


def _text_of(source: Source) -> str:
    source.check_cells(sum(map(source.content.count, b"\n,;|\t ")))
    text = source.text().replace("\ufeff", "").rstrip("\n")  # joined files have several marks
    if "\0" in text:  # fixed-width exports pad their cells with it
        text = re.sub(r'(?<!\0)\0++(?=[\s",;|])', "", text)
        if "\0" in text:
            raise source.encoding_error()
    return text


def _first_rows(text: str, separator: str) -> dict[int, Row]:
    """Those that are not empty, by their numbers."""
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    numbered = enumerate(dialect.split(lines, separator), start=1)
    return dict(islice((pair for pair in numbered if any(pair[1])), dialect.sample_size(text)))


def _names(header: Row | None, first_row: Row) -> list[str]:
    if header is None:
        return [str(number) for number in range(1, len(first_row) + 1)]
    names = [name or f"{UNNAMED}{place}" for place, name in enumerate(header)]
    names[0] = re.sub(r"^# (?=\S+$)", "", names[0])  # NumPy's sign, but not "# of items"
    for place in np.flatnonzero(pd.Index(names).duplicated()):
        name = names[place]
        names[place] = next(new for n in count(1) if (new := f"{name}.{n}") not in names)
        warnings.warn(
            f"two columns are named {name!r}, so column {place + 1} is called {names[place]!r}",
            stacklevel=2,
        )
    return names


def _may_have_commas(content: bytes, separator: str) -> bool:
    """Whether 1.234 could be a thousand in this file, though pandas would read a fraction."""
    in_a_number = rb',(?<=\d,)\d+[^",\n]*"' if separator == "," else rb",(?<=\d,)\d"
    return separator == ";" or bool(re.search(in_a_number, content))


@dataclass
class _Body:
    """The rows of data."""

    content: bytes
    separator: str
    first_number: int
    sample: list[Row]
    names: list[str]

    def read(self, *, keeps_text: bool) -> pd.DataFrame:
        """Plain numbers are parsed at once, which takes a fraction of the time and the memory."""
        columns = (column_of(self.sample, place) for place in range(len(self.names)))
        is_plain = (not keeps_text and all(map(_PLAIN_NUMBER.fullmatch, c)) for c in columns)
        texts = [name for name, plain in zip(self.names, is_plain, strict=True) if not plain]
        frame = self._parsed(texts)
        has_codes = _PADDED_NUMBER.search(self.content)
        if late := [
            name
            for name, column in frame.drop(columns=texts).items()
            if column.dtype.kind not in "if" or (has_codes and (column.fillna(0) % 1 == 0).all())
        ]:
            frame[late] = self._parsed(late, only=late)
        frame = frame.dropna(how="all")
        # pandas pads a short row, and lets a stray quotation mark swallow lines, without a word.
        is_suspect = frame.iloc[:, -1].isna().any()
        for name in texts + late:
            is_suspect |= any("\n" in cell for cell in frame[name].dropna().unique())
            frame[name] = stripped(frame[name])
        if is_suspect:
            self._check_rows()
        return frame

    def reread(self, name: str) -> pd.Series:
        return self._parsed([name], only=[name])[name]

    def list_empty_rows(self, after: int) -> list[int]:
        """Number the rows that have cells, but nothing in them. A blank line has none."""
        rows = dialect.split(map(bytes.decode, io.BytesIO(self.content)), self.separator)
        least = 0 if len(self.names) == 1 else 2
        numbered = islice(enumerate(rows, start=1), after, None)
        return [number for number, row in numbered if len(row) >= least and not any(row)]

    def _parsed(self, texts: list[str], only: list[str] | None = None) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            try:
                frame = pd.read_csv(
                    self._stream(),
                    sep=self.separator,
                    names=self.names,
                    usecols=only,
                    index_col=False,
                    dtype=dict.fromkeys(texts, object),
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                self._check_rows()
                raise InputError(f"this is not a table ({error})") from error
        frame.index += self.first_number
        return frame

    def _stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.content)
        rows = dialect.split(map(bytes.decode, stream), self.separator)
        for _ in range(1, self.first_number):  # not by lines: a quoted title may span several
            next(rows)
        return stream

    def _check_rows(self) -> None:
        """Name the first row that has the wrong number of cells."""
        width, number = len(self.names), self.first_number - 1
        n_needed = 1 + max(place for row in self.sample for place, cell in enumerate(row) if cell)
        lines = map(bytes.decode, self._stream())
        try:
            rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            for number, row in enumerate(rows, start=self.first_number):
                if (len(row) < min(n_needed, width) or any(row[width:])) and any(
                    map(str.strip, row)
                ):
                    advice = "A cell is missing, or the file is cut short"
                    if len(row) > width:
                        advice = f"A cell that holds {self.separator!r} needs quotation marks"
                    raise InputError(
                        f"row {number} has {len(row)} cells, not {width}. {advice}. If "
                        f"{self.separator!r} does not separate the cells, give --separator"
                    )
        except csv.Error as error:
            raise InputError(
                f"row {number + 1}: a quotation mark is not closed ({error})"
            ) from error


def _ends_in_its_sum(column: pd.Series) -> bool:
    for mark in ".,":
        with suppress(InputError):
            numbers = as_numbers(column, mark)
            if np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=1e-3):  # cells get rounded
                return True
    return False


def _drop_total(table: Table) -> None:
    """A last row is no data if it is called a total, and adds up the rows above."""
    last = {name: str(cell) for name, cell in table.frame.iloc[-1].items()}
    words = {name: cell for name, cell in last.items() if not (is_number(cell) or is_gap(cell))}
    if len(table.frame) < 3 or len(words) != 1:
        return
    [(name, word)] = words.items()
    if not _TOTAL.fullmatch(word) or (table.frame[name] == word).sum() > 1:
        return
    row = f"row {table.frame.index[-1]}, {word!r},"
    if any(_ends_in_its_sum(table.frame[name]) for name in last if is_number(last[name])):
        warnings.warn(f"{row} adds up the rows above, and is skipped", stacklevel=2)
        table.frame = table.frame.iloc[:-1]
    else:
        warnings.warn(f"{row} is read as data. If it is a total, delete it", stacklevel=2)
