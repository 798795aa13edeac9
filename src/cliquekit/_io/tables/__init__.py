"""The one reader of tables, for graphs and classifiers alike. docs/tables.md gives its rules."""

from cliquekit._io.source import Source
from cliquekit._io.tables import typed
from cliquekit._io.tables.delimited import read_delimited
from cliquekit._io.tables.header import HeaderRule
from cliquekit._io.tables.table import Table

__all__ = ["Table", "read_table"]


def read_table(source: Source, rule: HeaderRule) -> Table:
    if typed.is_parquet(source):
        return typed.read_parquet(source)
    if typed.is_arff(source):
        return typed.read_arff(source)
    return read_delimited(typed.sheet_as_csv(source) if typed.is_excel(source) else source, rule)
