"""Read tables, for graphs and for classifiers alike. docs/tables.md gives the rules."""

from cliquekit._io.source import Source
from cliquekit._io.tables import typed
from cliquekit._io.tables.delimited import read_delimited
from cliquekit._io.tables.header import HeaderRule
from cliquekit._io.tables.table import Table

__all__ = ["Table", "read_table"]


def read_table(source: Source, rule: HeaderRule) -> Table:
    """Read a Parquet, ARFF, Excel or delimited text file as a table, going by its content.

    `rule` helps to decide whether a row of text or of an Excel sheet is the header.
    """
    if typed.is_parquet(source):
        return typed.read_parquet(source)
    if typed.is_arff(source):
        return typed.read_arff(source)
    return read_delimited(
        typed.convert_sheet_to_csv(source) if typed.is_excel(source) else source, rule
    )
