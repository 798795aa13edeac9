"""A data file as features and labels, for training a model or for one that exists."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cliquekit._io.errors import InputError, naming
from cliquekit._io.source import ReadOptions, Source, open_source
from cliquekit._io.tables import Table, read_table
from cliquekit._io.tables.cells import cell_error, is_gap, is_number
from cliquekit._io.tables.table import find_column, listed, name_key
from cliquekit.svm.matrices import Array
from cliquekit.svm.tabular import libsvm
from cliquekit.svm.tabular.column_types import useful_columns
from cliquekit.svm.tabular.header import FeatureHeader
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
    path: Path, target: str | None, ignored: Sequence[str], options: ReadOptions | None = None
) -> tuple[Data, FileFacts]:
    with naming(path):
        source = _open(path, options)
        if not _is_libsvm(source):
            return _training_table(read_table(source, FeatureHeader()), target, ignored)
        if target is not None or ignored:
            raise InputError("a LIBSVM file has no named columns to target or to ignore")
        rows, labels = libsvm.read_libsvm(source)
        first_index, is_labelled = libsvm.first_index_of(rows), _labelled_rows(labels)
        data = Data(rows[is_labelled, first_index:], labels[is_labelled])
        return data, {"first_index": first_index}


def read_data_for(model: Any, path: Path, options: ReadOptions | None = None) -> Data:
    columns, facts = table_columns_of(model), file_facts_of(model)
    with naming(path):
        source = _open(path, options)
        if not _is_libsvm(source):
            return (
                _numbers_for(model, source)
                if columns is None
                else _table_for(columns, facts, source)
            )
        if columns is not None:
            raise InputError("this is a LIBSVM file, but the model was trained on a table")
        rows, labels = libsvm.read_libsvm(source)
        rows = libsvm.aligned(rows, facts.get("first_index"), model.n_features_in_)
        _, scaler = number_steps_of(model)
        needs_dense_rows = scaler is not None and scaler.with_mean
        return Data(rows.toarray() if needs_dense_rows else rows, labels)


def _open(path: Path, options: ReadOptions | None) -> Source:
    source = open_source(path, options or ReadOptions())
    source.check_cells(sum(map(source.content.count, b"\n:")))  # a table's are counted later
    return source


def _is_libsvm(source: Source) -> bool:
    return source.options.separator is None and libsvm.is_libsvm(source)


def _training_table(
    table: Table, target: str | None, ignored: Sequence[str]
) -> tuple[Data, FileFacts]:
    if (is_repeated := pd.Index(map(name_key, table.names)).duplicated()).any():
        name = name_key(table.names[is_repeated.argmax()])
        raise InputError(f"two columns are named {name!r}. Rename one")
    choice = "" if target else ", the last one; choose another with --target"
    filled = (name for name in reversed(table.names) if not table.is_empty(name))
    target = next(filled, table.names[-1]) if target is None else table.column(target)
    ignored = [*map(table.column, ignored)]
    if target in ignored:
        raise InputError(
            f"column {target!r} is the target, so it cannot be ignored. Name another with --target"
        )
    logger.info(
        "%s has %s. The labels are in column %r%s.", table.source.name, table.form, target, choice
    )
    labels = _labels(table, target)
    table.frame = table.frame[is_labelled := _labelled_rows(labels)]
    features = useful_columns(
        table, [name for name in table.names if name not in (target, *ignored)]
    )
    if features.columns.empty:
        raise InputError(f"there is no column to predict {target!r} from")
    numbers = [name for name in features if features[name].dtype.kind == "f"]
    for use, names in (
        ("Numbers", numbers),
        ("Categories", [name for name in features if name not in numbers]),
        ("Left out", [name for name in table.names if name not in (target, *features)]),
    ):
        if names:
            logger.info("%s: %s.", use, listed(names))
    facts = FileFacts(target=target, columns=table.names, decimal_mark=table.decimal_mark)
    return Data(features, labels[is_labelled]), facts


def _table_for(columns: TableColumns, facts: FileFacts, source: Source) -> Data:
    table = _table_to_predict(source, facts.get("columns", [*columns.numbers, *columns.texts]))
    table.usual_mark = facts.get("decimal_mark")
    in_file = dict(zip(_names_in_training(table, facts), table.names, strict=True))
    found = {name: in_file[match] for name, match in columns.find_in(in_file).items()}
    target = find_column(facts["target"], in_file) if "target" in facts else None
    numbers = {name: table.numbers(found[name]) for name in columns.numbers}
    texts = {name: table.text(found[name]) for name in columns.texts}
    features = pd.DataFrame(numbers | texts, table.frame.index)
    return _data_to_predict(table, features, [*found.values()], target and in_file[target])


def _names_in_training(table: Table, facts: FileFacts) -> list[str]:
    """A file without a header must have the training file's columns, with or without the target."""
    if table.has_header or "columns" not in facts:
        return table.names
    for names in (facts["columns"], [n for n in facts["columns"] if n != facts["target"]]):
        if len(names) == len(table.names):
            return names
    raise InputError(
        "the table has no header, and not the training file's number of columns. If its first row "
        "names them, give --header"
    )


def _numbers_for(model: Any, source: Source) -> Data:
    """For a model that was fitted in Python. A further column that holds its classes is labels."""
    names, width = list(getattr(model, "feature_names_in_", [])), model.n_features_in_
    table = _table_to_predict(source, names)
    used = [*map(table.column, names)] or table.names[:width]
    classes = {label_key(name) for name in ["", *class_names_of(model)]}
    others = (name for name in reversed(table.names) if name not in used)
    target = next((n for n in others if {*map(label_key, {*_labels(table, n)})} <= classes), None)
    if not names and len(table.names) != width + (target is not None):
        raise InputError(f"the table has {len(table.names)} columns, but the model takes {width}")
    numbers = np.column_stack([*map(table.numbers, used)])
    for name, is_missing in zip(used, np.isnan(numbers).T, strict=True):
        if is_missing.any():
            raise cell_error(table.text(name), is_missing, "is a gap, which this model cannot fill")
    features = pd.DataFrame(numbers, columns=names) if names else numbers
    return _data_to_predict(table, features, used, target)


def _table_to_predict(source: Source, known_names: Sequence[str]) -> Table:
    table = read_table(source, FeatureHeader(known_names))
    if (is_after_gap := np.diff(table.frame.index) > 1).any():
        first = table.frame.index[is_after_gap.argmax()] + 1
        warnings.warn(f"empty rows get no prediction; the first is row {first}", stacklevel=2)
    return table


def _data_to_predict(table: Table, features: Any, used: list[str], target: str | None) -> Data:
    labelled = "none holds labels" if target is None else f"the labels are in column {target!r}"
    message = "%s has %s. The features are in columns %s; %s."
    logger.info(message, table.source.name, table.form, listed(used), labelled)
    no_labels = np.full(len(table.frame), "", object)
    return Data(features, no_labels if target is None else _labels(table, target))


def _labels(table: Table, name: str) -> Array:
    """Among two or more numbers, NA and the like are gaps. Among words they may be a class."""
    texts = table.text(name)
    gaps = [text for text in texts.unique() if is_gap(text)]
    others = texts[~texts.isin(gaps)].unique()
    if len(others) > 1 and all(map(is_number, others)):
        texts = texts.mask(texts.isin(gaps), "")
    return np.asarray(texts, object)


def _labelled_rows(labels: Array) -> Array:
    has_label: Array = labels != ""
    if not has_label.any():
        raise InputError("no row has a label")
    if not has_label.all():
        warnings.warn(f"rows without a label are left out: {(~has_label).sum():,}", stacklevel=2)
    return has_label
