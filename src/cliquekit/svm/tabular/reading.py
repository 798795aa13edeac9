"""A data file as features and labels, for training a model or for one that exists."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cliquekit._io.errors import InputError, naming
from cliquekit._io.layout import Layout, find_column, name_key, read_layout
from cliquekit._io.numbers import as_numbers, cell_error, is_gap, is_number
from cliquekit._io.table import read_table
from cliquekit.svm.matrices import Array
from cliquekit.svm.tabular import libsvm
from cliquekit.svm.tabular.column_types import holds_numbers, useful_columns
from cliquekit.svm.tabular.labels import label_key
from cliquekit.svm.tabular.pipelines import (
    FileFacts,
    class_names_of,
    file_facts_of,
    number_steps_of,
    table_columns_of,
)
from cliquekit.svm.tabular.table_columns import TableColumns

logger = logging.getLogger(__name__)


class Data(NamedTuple):
    features: Any  # a DataFrame, or a matrix
    labels: Array  # as written; "" where a row has none


def read_training_data(
    path: Path, target: str | None, ignored: Sequence[str]
) -> tuple[Data, FileFacts]:
    with naming(path):
        if libsvm.is_libsvm(path):
            if target is not None or ignored:
                raise InputError("a LIBSVM file has no named columns to target or to ignore")
            rows, labels = libsvm.read_libsvm(path)
            first_index = libsvm.first_index_of(rows)
            return _labelled(Data(rows[:, first_index:], labels)), {"first_index": first_index}
        layout = read_layout(path)
        target = _last_column(layout) if target is None else _required(target, layout)
        ignored = [_required(name, layout) for name in ignored]
        if target in ignored:
            raise InputError(
                f"column {target!r} is the target, so it cannot be ignored. "
                "Name another with --target"
            )
        samples = zip(layout.names, layout.sample, strict=True)
        texts = [name for name, cells in samples if not holds_numbers(cells)]
        table = read_table(path, layout, [*texts, target])
        rows, labels = _labelled(
            Data(table.drop(columns=[target, *ignored]), _labels(table[target]))
        )
        features = useful_columns(rows, layout.decimal_mark)
        if features.columns.empty:
            raise InputError(f"there is no column to predict {target!r} from")
        return Data(features, labels), {
            "target": target,
            "columns": layout.names,
            "decimal_mark": layout.decimal_mark,
        }


def _last_column(layout: Layout) -> str:
    filled = [name for name, cells in zip(layout.names, layout.sample, strict=True) if any(cells)]
    name = (filled or layout.names)[-1]
    kind = "last column" if layout.has_header else "last column of a table without a header"
    logger.info("Predicting the %s, %r. Choose another with --target.", kind, name)
    return name


def read_data_for(model: Any, path: Path) -> Data:
    columns, facts = table_columns_of(model), file_facts_of(model)
    with naming(path):
        if libsvm.is_libsvm(path):
            if columns is not None:
                raise InputError("this is a LIBSVM file, but the model was trained on a table")
            rows, labels = libsvm.read_libsvm(path)
            rows = libsvm.aligned(rows, facts.get("first_index"), model.n_features_in_)
            _, scaler = number_steps_of(model)
            needs_dense_rows = scaler is not None and scaler.with_mean
            return Data(rows.toarray() if needs_dense_rows else rows, labels)
        if columns is None:
            return _plain_numbers_for(model, path)
        return _table_for(columns, facts, path)


def _table_for(columns: TableColumns, facts: FileFacts, path: Path) -> Data:
    known_names = facts.get("columns", [*columns.numbers, *columns.texts])
    targets = [facts["target"]] if "target" in facts else []
    layout = read_layout(path, [name for name in known_names if not is_number(name)])
    names = _names_in_training(layout, facts)
    texts = {name_key(name) for name in [*columns.texts, *targets]}
    kept = [given for given, name in names.items() if name_key(name) in texts]
    table = _rows_to_predict(path, layout, kept).rename(columns=names)
    target = find_column(targets[0], table.columns) if targets else None
    labels = np.full(len(table), "", object) if target is None else _labels(table[target])
    return Data(columns.select(table, layout.decimal_mark or facts.get("decimal_mark")), labels)


def _rows_to_predict(path: Path, layout: Layout, text_columns: list[str]) -> pd.DataFrame:
    table = read_table(path, layout, text_columns)
    if (is_after_gap := np.diff(table.index) > 1).any():
        first = table.index[is_after_gap.argmax()] + 1
        warnings.warn(f"empty rows get no prediction; the first is row {first}", stacklevel=2)
    return table


def _names_in_training(layout: Layout, facts: FileFacts) -> dict[str, str]:
    """A file without a header must have the training file's columns, with or without the target."""
    names = layout.names
    if not layout.has_header and "columns" in facts:
        names = facts["columns"]
        if len(names) != len(layout.names):
            names = [name for name in names if name != facts["target"]]
        if len(names) != len(layout.names):
            raise InputError(
                "the table has no header, and not the training file's number of columns"
            )
    return dict(zip(layout.names, names, strict=True))


def _plain_numbers_for(model: Any, path: Path) -> Data:
    """For a model that was fitted in Python. A further column that holds its classes is labels."""
    names, width = list(getattr(model, "feature_names_in_", [])), model.n_features_in_
    layout = read_layout(path, names)
    used = [_required(name, layout) for name in names] or layout.names[:width]
    others = [name for name in layout.names if name not in used]
    table = _rows_to_predict(path, layout, others)
    classes = {label_key(name) for name in ["", *class_names_of(model)]}
    options = (_labels(table[name]) for name in reversed(others))
    labels = next((cells for cells in options if {*map(label_key, set(cells))} <= classes), None)
    if not names and table.shape[1] != width + (labels is not None):
        raise InputError(f"the table has {table.shape[1]} columns, but the model takes {width}")
    numbers = np.column_stack([as_numbers(table[name], layout.decimal_mark) for name in used])
    for name, is_missing in zip(used, np.isnan(numbers).T, strict=True):
        if is_missing.any():
            raise cell_error(table[name], is_missing, "is a gap, which this model cannot fill")
    features = pd.DataFrame(numbers, columns=names) if names else numbers
    return Data(features, np.full(len(table), "", object) if labels is None else labels)


def _required(name: str, layout: Layout) -> str:
    if (found := find_column(name, layout.names)) is None:
        raise InputError(f"there is no column {name!r}. The columns are {', '.join(layout.names)}")
    return found


def _labels(column: pd.Series) -> Array:
    """Among two or more numbers, NA and the like are gaps. Among words they may be a class."""
    texts = column.fillna("").astype(str).str.strip()
    gaps = [text for text in texts.unique() if is_gap(text)]
    others = texts[~texts.isin(gaps)].unique()
    if len(others) > 1 and all(map(is_number, others)):
        texts = texts.mask(texts.isin(gaps), "")
    return np.asarray(texts, object)


def _labelled(data: Data) -> Data:
    has_label = data.labels != ""
    if has_label.all():
        return data
    if not has_label.any():
        raise InputError("no row has a label")
    warnings.warn(f"rows without a label are left out: {(~has_label).sum():,}", stacklevel=2)
    return Data(data.features[has_label], data.labels[has_label])
