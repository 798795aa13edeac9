"""Tables whose files say what is a number: Parquet, ARFF and Excel."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.limits import check_unpacked_size
from cliquekit._io.source import Source
from cliquekit._io.tables.table import UNNAMED, Table, stripped

ARFF_SIGN = r"(?i)\A(?:\s|%.*\n)*+@relation\b"


def is_parquet(source: Source) -> bool:
    return source.content.startswith(b"PAR1\x15")


def is_excel(source: Source) -> bool:
    if source.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old Excel file, or a locked one. Save it as .xlsx or as CSV")
    return source.content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in source.content


def is_arff(source: Source) -> bool:
    return bool(re.match(ARFF_SIGN, source.opening()))


def read_parquet(source: Source) -> Table:
    with needing_extra("tables"):
        from pyarrow import parquet
    with _reading("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(source.content))
        source.check_cells(file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
        if frame.index.names != [None] or not pd.api.types.is_integer_dtype(frame.index):
            frame = frame.reset_index(names=[name or f"{UNNAMED}0" for name in frame.index.names])
        return _table_of(frame.rename(columns=str), source, "Parquet")


def read_arff(source: Source) -> Table:
    """SciPy reads the attributes. It takes no text in the rows, so those go to pandas."""
    from scipy.io import arff

    header, *rest = re.split(r"(?im)^[ \t]*@data\b.*", source.text(), maxsplit=1)
    rows = re.sub(r"(?m)^[ \t]*%.*", "", "".join(rest))
    if re.match(r"\s*\{", rows):
        raise InputError("this is sparse ARFF. Save it in the dense form, or in LIBSVM's format")
    # The names of the attributes count, and whether each is a number.
    header = re.sub(r"(?im)(?<=\s)(string|date\b.*|\{.*\})[ \t]*$", "{text}", header)
    with _reading("ARFF"):
        _, attributes = arff.loadarff(io.StringIO(re.sub(r"(?m)^\s+", "", header) + "\n@data\n"))
        kinds = dict(zip(attributes.names(), attributes.types(), strict=True))
        source.check_cells(rows.count("\n") * len(kinds))
        quote = re.search(r"""(?m)(?:^|,) *(['"])""", rows)
        frame = pd.read_csv(
            io.StringIO(rows),
            header=None,
            dtype={p: "category" for p, kind in enumerate(kinds.values()) if kind != "numeric"},
            quotechar=quote[1] if quote else "'",
            escapechar="\\",
            keep_default_na=False,
            na_values=["?"],
            skipinitialspace=True,
            low_memory=False,
        )
        if frame.shape[1] != len(kinds) or frame.iloc[:, -1].eq("").any():
            raise ValueError(f"a row does not have the {len(kinds)} attributes of the header")
        return _table_of(frame.set_axis(list(kinds), axis=1), source, "ARFF")


def sheet_as_csv(source: Source) -> Source:
    """The first sheet that holds anything. People lay one out as they do CSV, titles and all."""
    with needing_extra("tables"):
        import openpyxl
    with _reading("Excel"), warnings.catch_warnings(action="ignore"):  # of styles that it drops
        members = zipfile.ZipFile(stream := io.BytesIO(source.content)).infolist()
        check_unpacked_size(sum(member.file_size for member in members), source.n_packed)
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs store wrong ones
        filled = [s for s in sheets if any(c is not None for row in s.values for c in row)]
        rows, width = [], 0
        for row in filled[0].values if filled else ():
            rows.append(row)
            source.check_cells(len(rows) * (width := max(width, len(row))))
    if len(filled) > 1:
        warnings.warn(f"only the first sheet, {filled[0].title!r}, is read", stacklevel=2)
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([*row, *[None] * (width - len(row))] for row in rows)
    options = replace(source.options, separator=",", decimal=None, encoding=None)
    return replace(source, content=text.getvalue().encode(), options=options)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # on a damaged file, these libraries raise any kind
        raise InputError(f"not usable as {kind}, or cut short: {error}") from error


def _table_of(stored: pd.DataFrame, source: Source, kind: str) -> Table:
    if stored.empty:
        raise InputError("the table has no rows")
    stored.index = pd.RangeIndex(1, len(stored) + 1)

    def converted(column: pd.Series) -> pd.Series:
        if column.dtype.kind not in "iuf":
            return stripped(column.astype(object).map(str, na_action="ignore"))
        return (
            column.astype("float64")
            if column.hasnans
            else pd.Series(column.to_numpy(), column.index)
        )

    frame = pd.DataFrame({name: converted(column) for name, column in stored.items()})
    categorical = {name for name, column in stored.items() if column.dtype == "category"}
    return Table(
        frame, stored.__getitem__, source, f"the columns of {kind}", categorical=categorical
    )
