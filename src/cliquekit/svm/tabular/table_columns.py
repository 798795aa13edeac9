"""The first step of a table's model, which lets it take raw DataFrames."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from cliquekit._io.errors import InputError
from cliquekit._io.layout import find_column
from cliquekit._io.numbers import as_numbers, is_gap
from cliquekit.svm.tabular.labels import label_key


class TableColumns(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Finds the model's columns in a raw DataFrame, and cleans their cells.

    Args:
        numbers: The names of the columns of numbers.
        texts: The categories of each text column. "" stands for a gap.
    """

    def __init__(self, numbers: list[str], texts: dict[str, list[str]]) -> None:
        self.numbers = numbers
        self.texts = texts

    def fit(self, X: Any, y: Any = None) -> Self:
        self.feature_names_in_ = np.array([*self.numbers, *self.texts], object)
        self.n_features_in_ = len(self.feature_names_in_)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        table = self.select(X)
        for name, known in self.texts.items():
            table[name] = _as_categories(table[name], known)
        return table

    def select(self, table: Any, decimal_mark: str | None = ".") -> pd.DataFrame:
        """Pick the columns by name, and parse the numbers."""
        wanted = [*self.numbers, *self.texts]
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"this model takes a DataFrame with the columns {', '.join(wanted)}")
        table = table.rename(columns=str)
        found = {name: find_column(name, table.columns) for name in wanted}
        if missing := [repr(name) for name in wanted if found[name] is None]:
            raise InputError(
                f"the model needs the column {', '.join(missing)}. "
                f"The table has {', '.join(table.columns)}"
            )
        numbers = {name: as_numbers(table[found[name]], decimal_mark) for name in self.numbers}
        texts = {name: table[found[name]].array for name in self.texts}
        return pd.DataFrame(numbers | texts, table.index)


def _as_categories(column: pd.Series, known: list[str]) -> pd.Series:
    """Spell each cell as in training: pandas may have read 007 as 7, TRUE as True, or NA as NaN."""
    exact, alike = set(known), {_loosely(category): category for category in reversed(known)}
    codes, distinct = pd.factorize(_stripped(column))
    cells = [cell if cell in exact else alike.get(_loosely(cell), cell) for cell in distinct]
    if unseen := [cell for cell in cells if cell and cell not in exact]:
        more = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
        warnings.warn(
            f"column {column.name!r} has values that training did not, which count as no "
            f"category: {unseen[0]!r}{more}",
            stacklevel=2,
        )
    return pd.Series(np.array(cells, object)[codes], column.index, object)


def _loosely(cell: str) -> Any:
    return "" if is_gap(cell) else label_key((cell.lstrip("0") or "0").casefold())


def _stripped(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip()


def columns_for(table: pd.DataFrame) -> TableColumns:
    numbers = [name for name in table if pd.api.types.is_float_dtype(table[name])]
    texts = {name: sorted(_stripped(table[name]).unique()) for name in table if name not in numbers}
    return TableColumns(numbers, texts)
