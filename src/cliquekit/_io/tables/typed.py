"""Read the table formats that store their cells' types: Parquet, ARFF and Excel."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from cliquekit._io.errors import InputError, require_extra
from cliquekit._io.limits import check_unpacked_size
from cliquekit._io.source import Source
from cliquekit._io.tables.table import UNNAMED, Table, strip_cells

_ARFF_SIGNATURE = r"(?i)\A(?:\s|%.*\n)*+@relation\b"


def is_parquet(source: Source) -> bool:
    return source.content.startswith(b"PAR1\x15")


def is_excel(source: Source) -> bool:
    """Return whether the file is an .xlsx workbook. Raise InputError for an old or locked one."""
    if source.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old Excel file, or a locked one. Save it as .xlsx or as CSV")
    return source.content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in source.content


def is_arff(source: Source) -> bool:
    return bool(re.match(_ARFF_SIGNATURE, source.read_start()))


def read_parquet(source: Source) -> Table:
    """Read a Parquet file. A stored index becomes a column, unless it only numbers the rows."""
    with require_extra("tables"):
        from pyarrow import parquet
    with _report_damaged_file("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(source.content))
        source.check_cell_count(file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
        if frame.index.names != [None] or not pd.api.types.is_integer_dtype(frame.index):
            frame = frame.reset_index(names=[name or f"{UNNAMED}0" for name in frame.index.names])
        return _build_table(frame.rename(columns=str), source, "Parquet")


def read_arff(source: Source) -> Table:
    """Read a dense ARFF file as a table.

    SciPy parses the attributes. pandas parses the rows, because SciPy cannot read text in them.
    """
    from scipy.io import arff

    header, *rest = re.split(r"(?im)^[ \t]*@data\b.*", source.read_text(), maxsplit=1)
    rows = re.sub(r"(?m)^[ \t]*%.*", "", "".join(rest))
    if re.match(r"\s*\{", rows):
        raise InputError("this is sparse ARFF. Save it in the dense form, or in LIBSVM's format")
    # Only each attribute's name, and whether it is numeric, matter here. Replace every other type
    # by a simple one that SciPy accepts.
    header = re.sub(r"(?im)(?<=\s)(string|date\b.*|\{.*\})[ \t]*$", "{text}", header)
    with _report_damaged_file("ARFF"):
        _, attributes = arff.loadarff(io.StringIO(re.sub(r"(?m)^\s+", "", header) + "\n@data\n"))
        kinds = dict(zip(attributes.names(), attributes.types(), strict=True))
        source.check_cell_count(rows.count("\n") * len(kinds))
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
        return _build_table(frame.set_axis(list(kinds), axis=1), source, "ARFF")


def convert_sheet_to_csv(source: Source) -> Source:
    """Convert the first non-empty sheet of an Excel workbook to CSV.

    People lay out a sheet as they do a CSV file, with titles and totals, so the same reader suits
    both.
    """
    with require_extra("tables"):
        import openpyxl
    # openpyxl warns of each style that it drops, and styles do not matter here.
    with _report_damaged_file("Excel"), warnings.catch_warnings(action="ignore"):
        members = zipfile.ZipFile(stream := io.BytesIO(source.content)).infolist()
        check_unpacked_size(sum(member.file_size for member in members), source.n_packed)
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs store a wrong size for the sheet
        filled_sheets = [s for s in sheets if any(c is not None for row in s.values for c in row)]
        rows, width = [], 0
        for row in filled_sheets[0].values if filled_sheets else ():
            rows.append(row)
            source.check_cell_count(len(rows) * (width := max(width, len(row))))
    if len(filled_sheets) > 1:
        warnings.warn(f"only the first sheet, {filled_sheets[0].title!r}, is read", stacklevel=2)
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([*row, *[None] * (width - len(row))] for row in rows)
    options = replace(source.options, separator=",", decimal=None, encoding=None)
    return replace(source, content=text.getvalue().encode(), options=options)


@contextmanager
def _report_damaged_file(format_name: str) -> Iterator[None]:
    """Turn any error in the block into an InputError: the file is not usable as `format_name`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # on a damaged file, these libraries raise errors of any type
        raise InputError(f"not usable as {format_name}, or cut short: {error}") from error


def _build_table(typed_frame: pd.DataFrame, source: Source, format_name: str) -> Table:
    """Build a Table from a Parquet or ARFF frame, with rows numbered from 1."""
    if typed_frame.empty:
        raise InputError("the table has no rows")
    typed_frame.index = pd.RangeIndex(1, len(typed_frame) + 1)

    def convert_column(column: pd.Series) -> pd.Series:
        """Return a column as plain NumPy numbers if it is numeric, and as text otherwise."""
        if column.dtype.kind not in "iuf":
            return strip_cells(column.astype(object).map(str, na_action="ignore"))
        return (
            column.astype("float64")
            if column.hasnans
            else pd.Series(column.to_numpy(), column.index)
        )

    frame = pd.DataFrame({name: convert_column(column) for name, column in typed_frame.items()})
    categorical = {name for name, column in typed_frame.items() if column.dtype == "category"}
    return Table(
        frame,
        typed_frame.__getitem__,
        source,
        f"the columns of {format_name}",
        categorical=categorical,
    )
