"""Read delimited text: work out the layout from the first rows, then parse it with pandas."""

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
from cliquekit._io.tables.cells import is_missing_value, is_number, parse_number_column
from cliquekit._io.tables.header import HeaderFinder, HeaderRule, Row, get_column_cells
from cliquekit._io.tables.table import UNNAMED, Table, strip_cells

_PLAIN_NUMBER = re.compile(r"|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PADDED_NUMBER = re.compile(rb'[0+](?<![^-\s",;|][0+])(?<!\d-0)\d')  # as in 007 or +7
_TOTAL = re.compile(r"(?i)((grand )?total[es]?|totaal|sum|summe|gesamt|somme|suma|合[计計]):?")


def read_delimited(source: Source, rule: HeaderRule) -> Table:
    """Read CSV or similar text as a table, guessing its separator and header unless given.

    Comments, titles, a row of units, repeated headers and a final row of totals are left out.
    """
    options, text = source.options, _decode_text(source)
    separator = options.separator or dialect.guess_separator(dialect.sample_lines(text))
    text = dialect.normalise_spaces(text) if separator == " " else text
    text, comment = dialect.strip_comments(text, separator)
    sample, content = _sample_rows(text, separator), text.encode()
    del text  # free the memory, since the text may be large
    if not sample:
        raise InputError("the file is empty, or has only comments")
    rows = list(sample.values())
    header, data_start, titles = HeaderFinder(sample, is_spaced=separator == " ").find_start(
        comment, options.header, rule
    )
    if data_start == len(rows):
        raise InputError("there is a header, but no rows below it")
    body = _DataRows(
        content,
        separator,
        list(sample)[data_start],
        rows[data_start:],
        _name_columns(header, rows[data_start]),
    )
    source.check_cell_count((content.count(b"\n") + 1) * len(body.names))
    frame = body.read(
        keeps_text=options.decimal == "," or _may_have_decimal_commas(content, separator)
    )
    if header is not None:  # concatenated files repeat the header, so drop its copies
        header_cells = {name: cell for name, cell in zip(body.names, header, strict=True) if cell}
        frame = frame[~frame[list(header_cells)].eq(pd.Series(header_cells)).all(axis=1)]
    form = f"cells between {dialect.SEPARATORS.get(separator, repr(separator))}"
    form = f"{'a' if header else 'no'} header, {form}, and data from row {body.first_row_number}"
    table = Table(frame, body.reread_as_text, source, form, header is not None, separator, titles)
    header_number = list(sample)[data_start - 1] if header else body.first_row_number - 1
    table.list_empty_rows = partial(body.list_empty_rows, header_number)
    _drop_total_row(table)
    return table


def _decode_text(source: Source) -> str:
    """Decode the file without byte order marks or NUL padding, after checking its size."""
    source.check_cell_count(sum(map(source.content.count, b"\n,;|\t ")))
    # Concatenated files have byte order marks in the middle too.
    text = source.read_text().replace("\ufeff", "").rstrip("\n")
    if "\0" in text:  # fixed-width exports pad their cells with NUL characters
        text = re.sub(r'(?<!\0)\0++(?=[\s",;|])', "", text)
        if "\0" in text:
            raise source.make_encoding_error()
    return text


def _sample_rows(text: str, separator: str) -> dict[int, Row]:
    """Return the first non-empty rows of the text, keyed by their row numbers from 1."""
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    numbered_rows = enumerate(dialect.split_rows(lines, separator), start=1)
    return dict(
        islice((pair for pair in numbered_rows if any(pair[1])), dialect.choose_sample_size(text))
    )


def _name_columns(header: Row | None, first_row: Row) -> list[str]:
    """Return a unique name for each column: from the header, or "1", "2", ... if there is none.

    Empty names are filled in. A repeated name gets a suffix such as ".1", with a warning.
    """
    if header is None:
        return [str(number) for number in range(1, len(first_row) + 1)]
    names = [name or f"{UNNAMED}{position}" for position, name in enumerate(header)]
    # Drop the "# " that NumPy writes before a header, but keep a name such as "# of items".
    names[0] = re.sub(r"^# (?=\S+$)", "", names[0])
    for position in np.flatnonzero(pd.Index(names).duplicated()):
        name = names[position]
        names[position] = next(new for n in count(1) if (new := f"{name}.{n}") not in names)
        warnings.warn(
            f"two columns are named {name!r}, so column {position + 1} is called "
            f"{names[position]!r}",
            stacklevel=2,
        )
    return names


def _may_have_decimal_commas(content: bytes, separator: str) -> bool:
    """Return whether the file may use decimal commas, going by its separator and its numbers.

    Then 1.234 could mean over a thousand, so pandas must not be left to parse the numbers.
    """
    comma_in_number = rb',(?<=\d,)\d+[^",\n]*"' if separator == "," else rb",(?<=\d,)\d"
    return separator == ";" or bool(re.search(comma_in_number, content))


@dataclass
class _DataRows:
    """A parser for the rows below a table's header.

    `content` is the whole text, in which the data starts at row `first_row_number`, counted from 1.
    `sample` has the first rows of data, and `names` the names of the columns.
    """

    content: bytes
    separator: str
    first_row_number: int
    sample: list[Row]
    names: list[str]

    def read(self, *, keeps_text: bool) -> pd.DataFrame:
        """Parse the rows into a frame that is indexed by row number, dropping empty rows.

        pandas parses the columns of plain numbers directly, which takes a fraction of the time and
        memory. The other columns stay text, and with `keeps_text` all do.
        """
        columns = (get_column_cells(self.sample, position) for position in range(len(self.names)))
        is_plain = (not keeps_text and all(map(_PLAIN_NUMBER.fullmatch, c)) for c in columns)
        text_columns = [name for name, plain in zip(self.names, is_plain, strict=True) if not plain]
        frame = self._parse_with_pandas(text_columns)
        # Read a column again as text if pandas found more than numbers in it, or if it may hold
        # codes such as 007, which pandas has turned into 7.
        has_codes = _PADDED_NUMBER.search(self.content)
        if reread_columns := [
            name
            for name, column in frame.drop(columns=text_columns).items()
            if column.dtype.kind not in "if" or (has_codes and (column.fillna(0) % 1 == 0).all())
        ]:
            frame[reread_columns] = self._parse_with_pandas(reread_columns, usecols=reread_columns)
        frame = frame.dropna(how="all")
        # pandas silently pads a short row, and lets a stray quotation mark swallow several lines.
        # Check the rows, which is slow, only if there is a sign of either.
        is_suspect = frame.iloc[:, -1].isna().any()
        for name in text_columns + reread_columns:
            is_suspect |= any("\n" in cell for cell in frame[name].dropna().unique())
            frame[name] = strip_cells(frame[name])
        if is_suspect:
            self._check_rows()
        return frame

    def reread_as_text(self, name: str) -> pd.Series:
        """Parse one column again, keeping its cells as they are written in the file."""
        return self._parse_with_pandas([name], usecols=[name])[name]

    def list_empty_rows(self, after: int) -> list[int]:
        """Return the numbers of the rows below row `after` whose cells are all empty, as in ",,".

        A blank line counts only in a table with a single column.
        """
        rows = dialect.split_rows(map(bytes.decode, io.BytesIO(self.content)), self.separator)
        min_cells = 0 if len(self.names) == 1 else 2
        numbered_rows = islice(enumerate(rows, start=1), after, None)
        return [number for number, row in numbered_rows if len(row) >= min_cells and not any(row)]

    def _parse_with_pandas(
        self, text_columns: list[str], usecols: list[str] | None = None
    ) -> pd.DataFrame:
        """Parse the columns `usecols`, or all, keeping `text_columns` as text.

        The frame is indexed by row number. A malformed row raises InputError.
        """
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            try:
                frame = pd.read_csv(
                    self._open_at_first_row(),
                    sep=self.separator,
                    names=self.names,
                    usecols=usecols,
                    index_col=False,
                    dtype=dict.fromkeys(text_columns, object),
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                self._check_rows()
                raise InputError(f"this is not a table ({error})") from error
        frame.index += self.first_row_number
        return frame

    def _open_at_first_row(self) -> io.BytesIO:
        """Return a stream of the content, positioned at the first row of data."""
        stream = io.BytesIO(self.content)
        rows = dialect.split_rows(map(bytes.decode, stream), self.separator)
        # Skip rows and not lines, because a quoted title may span several lines.
        for _ in range(1, self.first_row_number):
            next(rows)
        return stream

    def _check_rows(self) -> None:
        """Raise InputError at the first row with a wrong number of cells or an unclosed quote."""
        width, number = len(self.names), self.first_row_number - 1
        n_needed = 1 + max(
            position for row in self.sample for position, cell in enumerate(row) if cell
        )
        lines = map(bytes.decode, self._open_at_first_row())
        try:
            rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            for number, row in enumerate(rows, start=self.first_row_number):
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


def _ends_with_total(column: pd.Series) -> bool:
    """Return whether a column's last number is about the sum of those above it."""
    for mark in ".,":
        with suppress(InputError):
            numbers = parse_number_column(column, mark)
            if np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=1e-3):  # allow for rounding
                return True
    return False


def _drop_total_row(table: Table) -> None:
    """Remove the table's last row if it is labelled as a total and adds up the rows above.

    Warn if it is removed, and also if it has such a label but does not add up, and so stays.
    """
    last_row = {name: str(cell) for name, cell in table.frame.iloc[-1].items()}
    words = {
        name: cell
        for name, cell in last_row.items()
        if not (is_number(cell) or is_missing_value(cell))
    }
    if len(table.frame) < 3 or len(words) != 1:
        return
    [(name, word)] = words.items()
    if not _TOTAL.fullmatch(word) or (table.frame[name] == word).sum() > 1:
        return
    row = f"row {table.frame.index[-1]}, {word!r},"
    if any(_ends_with_total(table.frame[name]) for name in last_row if is_number(last_row[name])):
        warnings.warn(f"{row} adds up the rows above, and is skipped", stacklevel=2)
        table.frame = table.frame.iloc[:-1]
    else:
        warnings.warn(f"{row} is read as data. If it is a total, delete it", stacklevel=2)
