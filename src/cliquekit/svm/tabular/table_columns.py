"""The first step of a table's model, which lets it take raw DataFrames."""

import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, chain, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from cliquekit._io.errors import InputError
from cliquekit._io.tables.cells import is_missing_value, normalise_cell_text, parse_number_column
from cliquekit._io.tables.table import find_column, normalise_column_name, strip_cells
from cliquekit.svm.matrices import Array
from cliquekit.svm.tabular.dates import (
    DateColumn,
    compute_date_features,
    name_date_features,
    read_times,
)
from cliquekit.svm.tabular.labels import match_spellings, normalise_label


class TableColumns(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Finds the model's columns in a raw DataFrame, cleans their cells, and turns dates to numbers.

    `numbers` names the columns of numbers. `texts` has each text column's categories, with "" for a
    missing value. `dates` describes the columns of dates.
    """

    def __init__(
        self,
        numbers: list[str],
        texts: dict[str, list[str]],
        dates: dict[str, DateColumn] | None = None,
    ) -> None:
        self.numbers = numbers
        self.texts = texts
        self.dates = dates

    def fit(self, X: Any, y: Any = None) -> Self:
        self.feature_names_in_ = np.array(self.list_columns(), object)
        self.n_features_in_ = len(self.feature_names_in_)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            wanted = ", ".join(self.list_columns())
            raise InputError(f"this model takes a DataFrame with the columns {wanted}")
        X = X.rename(columns=str)
        matches = self.match_columns(X.columns)
        numbers = {name: parse_number_column(X[matches[name]]) for name in self.numbers}
        for name, column in self.list_dates():
            features = compute_date_features(
                read_times(X[matches[name]], column["day_first"]), column
            )
            numbers.update(zip(name_date_features(name, column), features, strict=True))
        texts = {
            name: _to_known_categories(X[matches[name]], name, known)
            for name, known in self.texts.items()
        }
        return pd.DataFrame(numbers | texts, X.index)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns that `transform` gives. Text is not yet encoded."""
        return np.array([*self.list_number_features(), *self.texts], object)

    def list_dates(self) -> list[tuple[str, DateColumn]]:
        return [*(self.dates or {}).items()]

    def list_columns(self) -> list[str]:
        return [*self.numbers, *(self.dates or {}), *self.texts]

    def list_number_features(self) -> list[str]:
        """Name the numeric features: the columns of numbers, then the features of the dates."""
        of_dates = (name_date_features(*named) for named in self.list_dates())
        return [*self.numbers, *chain.from_iterable(of_dates)]

    def locate_features(self) -> dict[str, slice]:
        """Map each column to its features in the encoded table."""
        widths = dict.fromkeys(self.numbers, 1)
        widths |= {
            name: len(name_date_features(name, column)) for name, column in self.list_dates()
        }
        widths |= {name: len(categories) for name, categories in self.texts.items()}
        bounds = pairwise(accumulate(widths.values(), initial=0))
        return {name: slice(*pair) for name, pair in zip(widths, bounds, strict=True)}

    def match_columns(self, names: Iterable[str]) -> dict[str, str]:
        """Map each column of the model to the one of `names` that stands for it."""
        names, wanted = list(names), self.list_columns()
        # Where two of the model's columns differ only in case, a name must be exact.
        n_alike = Counter(map(normalise_column_name, wanted))
        matches = {
            name: match
            for name in wanted
            if (match := find_column(name, names)) is not None
            and (match == name or n_alike[normalise_column_name(name)] == 1)
        }
        if missing := [repr(name) for name in wanted if name not in matches]:
            raise InputError(
                f"the model needs the column {', '.join(missing)}. The table has {', '.join(names)}"
            )
        return matches


def _to_known_categories(column: pd.Series, name: str, known: list[str]) -> pd.Series:
    """Spell each cell as in training, and warn of new categories.

    pandas may have read 007 as 7, TRUE as True, or NA as NaN.
    """
    cells, seen = (
        match_spellings(strip_cells(column).to_numpy(), known, _normalise_category),
        {"", *known},
    )
    if unseen := [cell for cell in pd.unique(cells) if cell not in seen]:
        more = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
        warnings.warn(
            f"column {name!r} has values that training did not, which count as no "
            f"category: {unseen[0]!r}{more}",
            stacklevel=2,
        )
    return pd.Series(cells, column.index, object)


def _normalise_category(cell: str) -> Any:
    """Return a key that ignores case, leading zeros, and how a missing value is written."""
    return "" if is_missing_value(cell) else normalise_label((cell.lstrip("0") or "0").casefold())


def build_table_columns(table: pd.DataFrame, dates: dict[str, DateColumn]) -> TableColumns:
    """Return the `TableColumns` of a training table, with each text column's categories."""
    numbers = [name for name in table if pd.api.types.is_float_dtype(table[name])]
    spellings = {
        name: strip_cells(table[name]).unique() for name in table if name not in (*numbers, *dates)
    }
    texts = {
        name: sorted({*match_spellings(each, each, normalise_cell_text)})
        for name, each in spellings.items()
    }
    return TableColumns(numbers, texts, dates)
