"""A data file as features and labels, for training a model or for one that exists."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from cliquekit._io.errors import InputError, prefix_errors_with
from cliquekit._io.source import ReadOptions, Source, open_source
from cliquekit._io.tables import Table, read_table
from cliquekit._io.tables.cells import is_missing_value, is_number, make_cell_error
from cliquekit._io.tables.table import find_column, join_quoted_names
from cliquekit.svm.matrices import Array
from cliquekit.svm.tabular import libsvm
from cliquekit.svm.tabular.column_types import useful_columns
from cliquekit.svm.tabular.dates import DateColumn
from cliquekit.svm.tabular.file_facts import FileFacts, class_names_of, file_facts_of
from cliquekit.svm.tabular.header import FeatureHeader
from cliquekit.svm.tabular.labels import label_key
from cliquekit.svm.tabular.pipelines import number_steps_of, table_columns_of
from cliquekit.svm.tabular.table_columns import TableColumns

logger = logging.getLogger(__name__)


class Data(NamedTuple):
    features: Any  # a DataFrame, or a matrix
    labels: Array  # as written, and "" where a row has none; for regression numbers, and NaN
    dates: dict[str, DateColumn] | None = None  # the columns of dates, for training
    # For predicting: the columns that training left out, by row number. It has empty rows too.
    keys: pd.DataFrame | None = None
    rows: Array | None = None  # the numbers of the rows of `features`

    @property
    def is_labelled(self) -> Array:
        labels = self.labels
        return np.asarray(labels != "" if labels.dtype == object else ~np.isnan(labels))


Task = Literal["classify", "regress", "outliers"]


def read_training_data(
    path: Path,
    target: str | None,
    ignored: Sequence[str],
    options: ReadOptions | None = None,
    task: Task = "classify",
) -> tuple[Data, FileFacts]:
    with prefix_errors_with(path):
        source = _open(path, options)
        if not _is_libsvm(source):
            return _training_table(read_table(source, FeatureHeader()), target, ignored, task)
        if target is not None or ignored:
            raise InputError("a LIBSVM file has no named columns to target or to ignore")
        rows, labels = libsvm.read_libsvm(source, has_numbers=task == "regress")
        first_index, is_kept = libsvm.first_index_of(rows), _training_rows(labels, task)
        return Data(rows[is_kept, first_index:], labels[is_kept]), {"first_index": first_index}


def read_data_for(model: Any, path: Path, options: ReadOptions | None = None) -> Data:
    columns, facts = table_columns_of(model), file_facts_of(model)
    with prefix_errors_with(path):
        source = _open(path, options)
        if not _is_libsvm(source):
            return (
                _numbers_for(model, source)
                if columns is None
                else _table_for(model, columns, source)
            )
        if columns is not None:
            raise InputError("this is a LIBSVM file, but the model was trained on a table")
        rows, labels = libsvm.read_libsvm(source, has_numbers=is_regressor(model))
        rows = libsvm.aligned(rows, facts.get("first_index"), model.n_features_in_)
        steps = number_steps_of(model).values()
        needs_dense_rows = not all(get_tags(step).input_tags.sparse for step in steps)
        return Data(rows.toarray() if needs_dense_rows else rows, labels)


def _open(path: Path, options: ReadOptions | None) -> Source:
    source = open_source(path, options or ReadOptions())
    source.check_cell_count(sum(map(source.content.count, b"\n:")))  # a table's are counted later
    return source


def _is_libsvm(source: Source) -> bool:
    return source.options.separator is None and libsvm.is_libsvm(source)


def _training_table(
    table: Table, target: str | None, ignored: Sequence[str], task: Task
) -> tuple[Data, FileFacts]:
    choice = "" if target else ", the last one; choose another with --target"
    if target is not None:
        target = table.resolve_column(target)
    elif task != "outliers":
        filled = (name for name in reversed(table.names) if not table.is_empty(name))
        target = next(filled, table.names[-1])
    ignored = [*map(table.resolve_column, ignored)]
    if target in ignored:
        raise InputError(
            f"column {target!r} is the target, so it cannot be ignored. Name another with --target"
        )
    labelled = "" if target is None else f" The labels are in column {target!r}{choice}."
    logger.info("%s has %s.%s", table.source.name, table.layout_description, labelled)
    if (
        task == "regress"
        and target is not None
        and not any(map(is_number, table.read_as_text(target)))
    ):
        raise InputError(f"column {target!r} has no numbers. Name a quantity with --target")
    labels = _labels(table, target, are_numbers=task == "regress")
    table.frame = table.frame[is_kept := _training_rows(labels, task)]
    features, dates = useful_columns(
        table, [name for name in table.names if name not in (target, *ignored)]
    )
    if features.columns.empty:
        purpose = "find outliers in" if task == "outliers" else f"predict {target!r} from"
        raise InputError(f"there is no column to {purpose}")
    numbers = [name for name in features if features[name].dtype.kind == "f"]
    for use, names in (
        ("Numbers", numbers),
        ("Dates", [*dates]),
        ("Categories", [name for name in features if name not in (*numbers, *dates)]),
        ("Left out", [name for name in table.names if name not in (target, *features)]),
    ):
        if names:
            logger.info("%s: %s.", use, join_quoted_names(names))
    facts = FileFacts(columns=table.names, decimal_mark=table.decimal_mark)
    if target is not None:
        facts["target"] = target
    return Data(features, labels[is_kept], dates), facts


def _table_for(model: Any, columns: TableColumns, source: Source) -> Data:
    facts = file_facts_of(model)
    table = read_table(source, FeatureHeader(facts.get("columns", columns.list_columns())))
    table.fallback_decimal_mark = facts.get("decimal_mark")
    in_file = dict(zip(_names_in_training(table, facts), table.names, strict=True))
    found = {name: in_file[match] for name, match in columns.find_in(in_file).items()}
    target = find_column(facts["target"], in_file) if "target" in facts else None
    numbers = {name: table.read_as_numbers(found[name]) for name in columns.numbers}
    texts = {
        name: table.read_as_text(found[name]) for name in (*columns.texts, *(columns.dates or {}))
    }
    features = pd.DataFrame(numbers | texts, table.frame.index)
    used, target = [*found.values()], target and in_file[target]
    trained = (find_column(name, in_file) for name in facts.get("columns", ()))
    left_out = [in_file[name] for name in trained if name and in_file[name] not in (*used, target)]
    return _data_to_predict(model, table, features, used, target, left_out)


def _names_in_training(table: Table, facts: FileFacts) -> list[str]:
    """A file without a header must have the training file's columns, with or without the target."""
    if table.has_header or "columns" not in facts:
        return table.names
    for names in (facts["columns"], [n for n in facts["columns"] if n != facts.get("target")]):
        if len(names) == len(table.names):
            return names
    raise InputError(
        "the table has no header, and not the training file's number of columns. If its first row "
        "names them, give --header"
    )


def _numbers_for(model: Any, source: Source) -> Data:
    """For a model that was fitted in Python. A further column that holds its classes is labels."""
    names, width = list(getattr(model, "feature_names_in_", [])), model.n_features_in_
    table = read_table(source, FeatureHeader(names))
    used = [*map(table.resolve_column, names)] or table.names[:width]
    others, target = [name for name in reversed(table.names) if name not in used], None
    if is_classifier(model):
        classes = {label_key(name) for name in ["", *class_names_of(model)]}
        labels = (n for n in others if {*map(label_key, {*_labels(table, n)})} <= classes)
        target = next(labels, None)
    if not names and len(table.names) != width + (target is not None):
        raise InputError(f"the table has {len(table.names)} columns, but the model takes {width}")
    numbers = np.column_stack([*map(table.read_as_numbers, used)])
    for name, is_missing in zip(used, np.isnan(numbers).T, strict=True):
        if is_missing.any():
            raise make_cell_error(
                table.read_as_text(name), is_missing, "is a gap, which this model cannot fill"
            )
    features = pd.DataFrame(numbers, columns=names) if names else numbers
    return _data_to_predict(model, table, features, used, target, [])


def _data_to_predict(
    model: Any,
    table: Table,
    features: Any,
    used: list[str],
    target: str | None,
    left_out: list[str],
) -> Data:
    labelled = "none holds labels" if target is None else f"the labels are in column {target!r}"
    message = "%s has %s. The features are in columns %s; %s."
    logger.info(
        message, table.source.name, table.layout_description, join_quoted_names(used), labelled
    )
    try:
        labels = _labels(table, target, are_numbers=is_regressor(model))
    except InputError as error:  # predicting does not need them
        warnings.warn(f"the predictions are not measured: {error}", stacklevel=2)
        labels = _labels(table, None)
    rows = table.frame.index
    if empty_rows := table.list_empty_rows():
        message = f"empty rows get an empty prediction; the first is row {empty_rows[0]}"
        warnings.warn(message, stacklevel=2)
    keys = pd.DataFrame({name: table.read_as_text(name) for name in left_out}, rows)
    keys = keys.reindex(rows.union(pd.Index(empty_rows, dtype=int)), fill_value="")
    return Data(features, labels, keys=keys, rows=rows.to_numpy())


def _labels(table: Table, name: str | None, *, are_numbers: bool = False) -> Array:
    """Among two or more numbers, NA and the like are gaps. Among words they may be a class."""
    if name is None:
        return np.full(len(table.frame), "", object)
    if are_numbers:
        return table.read_as_numbers(name)
    texts = table.read_as_text(name)
    gaps = [text for text in texts.unique() if is_missing_value(text)]
    others = texts[~texts.isin(gaps)].unique()
    if len(others) > 1 and all(map(is_number, others)):
        texts = texts.mask(texts.isin(gaps), "")
    return np.asarray(texts, object)


def _training_rows(labels: Array, task: Task) -> Array:
    has_label: Array = Data(None, labels).is_labelled | (task == "outliers")
    if not has_label.any():
        raise InputError("no row has a label")
    if not has_label.all():
        warnings.warn(f"rows without a label are left out: {(~has_label).sum():,}", stacklevel=2)
    return has_label
