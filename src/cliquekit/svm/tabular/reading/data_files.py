"""Read a data file as features and labels, for training or for predicting."""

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
from cliquekit.svm.tabular.dates import DateColumn
from cliquekit.svm.tabular.file_facts import FileFacts, get_file_facts, list_class_names
from cliquekit.svm.tabular.labels import normalise_label
from cliquekit.svm.tabular.pipelines import get_number_steps, get_table_columns
from cliquekit.svm.tabular.reading import libsvm
from cliquekit.svm.tabular.reading.column_types import parse_feature_columns
from cliquekit.svm.tabular.reading.header import FeatureHeader
from cliquekit.svm.tabular.table_columns import TableColumns

logger = logging.getLogger(__name__)


class Data(NamedTuple):
    """The features and labels of a file's rows."""

    features: Any  # a DataFrame, or a matrix
    labels: Array  # text, with "" for none; for regression numbers, with NaN for none
    dates: dict[str, DateColumn] | None = None  # the columns of dates, for training
    # For predicting: the columns that training left out, such as ids, indexed by row number. The
    # file's empty rows are included.
    id_columns: pd.DataFrame | None = None
    row_numbers: Array | None = None  # in the file, for each row of `features`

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
    """Read a table or a LIBSVM file to train on. Also return the facts that the model keeps.

    Without a `target`, a table's labels are its last column that is not empty; outliers need none.
    """
    with prefix_errors_with(path):
        source = _open_within_limits(path, options)
        if not _is_libsvm(source):
            return _parse_training_table(read_table(source, FeatureHeader()), target, ignored, task)
        if target is not None or ignored:
            raise InputError("a LIBSVM file has no named columns to target or to ignore")
        rows, labels = libsvm.read_libsvm(source, numeric_labels=task == "regress")
        first_index, is_kept = libsvm.detect_first_index(rows), _select_training_rows(labels, task)
        return Data(rows[is_kept, first_index:], labels[is_kept]), {"first_index": first_index}


def read_prediction_data(model: Any, path: Path, options: ReadOptions | None = None) -> Data:
    """Read a table or a LIBSVM file into the features that `model` takes, and any labels."""
    columns, facts = get_table_columns(model), get_file_facts(model)
    with prefix_errors_with(path):
        source = _open_within_limits(path, options)
        if not _is_libsvm(source):
            return (
                _read_for_array_model(model, source)
                if columns is None
                else _read_for_table_model(model, columns, source)
            )
        if columns is not None:
            raise InputError("this is a LIBSVM file, but the model was trained on a table")
        rows, labels = libsvm.read_libsvm(source, numeric_labels=is_regressor(model))
        rows = libsvm.align_to_model(rows, facts.get("first_index"), model.n_features_in_)
        steps = get_number_steps(model).values()
        needs_dense_rows = not all(get_tags(step).input_tags.sparse for step in steps)
        return Data(rows.toarray() if needs_dense_rows else rows, labels)


def _open_within_limits(path: Path, options: ReadOptions | None) -> Source:
    source = open_source(path, options or ReadOptions())
    source.check_cell_count(sum(map(source.content.count, b"\n:")))  # a table's are counted later
    return source


def _is_libsvm(source: Source) -> bool:
    return source.options.separator is None and libsvm.is_libsvm(source)


def _parse_training_table(
    table: Table, target: str | None, ignored: Sequence[str], task: Task
) -> tuple[Data, FileFacts]:
    """Split a table into features and labels, and log how each column is used."""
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
    labels = _read_labels(table, target, are_numbers=task == "regress")
    table.frame = table.frame[is_kept := _select_training_rows(labels, task)]
    features, dates = parse_feature_columns(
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


def _read_for_table_model(model: Any, columns: TableColumns, source: Source) -> Data:
    """Read the columns that a model trained on a table needs, and the labels if there are any."""
    facts = get_file_facts(model)
    table = read_table(source, FeatureHeader(facts.get("columns", columns.list_columns())))
    table.fallback_decimal_mark = facts.get("decimal_mark")
    in_file = dict(zip(_match_training_names(table, facts), table.names, strict=True))
    file_names = {name: in_file[match] for name, match in columns.match_columns(in_file).items()}
    target = find_column(facts["target"], in_file) if "target" in facts else None
    numbers = {name: table.read_as_numbers(file_names[name]) for name in columns.numbers}
    texts = {
        name: table.read_as_text(file_names[name])
        for name in (*columns.texts, *(columns.dates or {}))
    }
    features = pd.DataFrame(numbers | texts, table.frame.index)
    used, target = [*file_names.values()], target and in_file[target]
    trained = (find_column(name, in_file) for name in facts.get("columns", ()))
    left_out = [in_file[name] for name in trained if name and in_file[name] not in (*used, target)]
    return _build_prediction_data(model, table, features, used, target, left_out)


def _match_training_names(table: Table, facts: FileFacts) -> list[str]:
    """Return the table's column names. Without a header, they are the training file's.

    The table must then have all that file's columns, with or without the target.
    """
    if table.has_header or "columns" not in facts:
        return table.names
    for names in (facts["columns"], [n for n in facts["columns"] if n != facts.get("target")]):
        if len(names) == len(table.names):
            return names
    raise InputError(
        "the table has no header, and not the training file's number of columns. If its first row "
        "names them, give --header"
    )


def _read_for_array_model(model: Any, source: Source) -> Data:
    """Read a table of numbers, for a model that takes a matrix and not a raw table.

    A further column that holds only the model's classes gives the labels.
    """
    names, width = list(getattr(model, "feature_names_in_", [])), model.n_features_in_
    table = read_table(source, FeatureHeader(names))
    used = [*map(table.resolve_column, names)] or table.names[:width]
    others, target = [name for name in reversed(table.names) if name not in used], None
    if is_classifier(model):
        classes = {normalise_label(name) for name in ["", *list_class_names(model)]}
        labels = (
            n for n in others if {*map(normalise_label, {*_read_labels(table, n)})} <= classes
        )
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
    return _build_prediction_data(model, table, features, used, target, [])


def _build_prediction_data(
    model: Any,
    table: Table,
    features: Any,
    used: list[str],
    target: str | None,
    left_out: list[str],
) -> Data:
    """Add the labels, id columns and row numbers to `features`, and log which columns are used."""
    labelled = "none holds labels" if target is None else f"the labels are in column {target!r}"
    message = "%s has %s. The features are in columns %s; %s."
    logger.info(
        message, table.source.name, table.layout_description, join_quoted_names(used), labelled
    )
    try:
        labels = _read_labels(table, target, are_numbers=is_regressor(model))
    except InputError as error:  # predicting does not need them
        warnings.warn(f"the predictions are not measured: {error}", stacklevel=2)
        labels = _read_labels(table, None)
    rows = table.frame.index
    if empty_rows := table.list_empty_rows():
        message = f"empty rows get an empty prediction; the first is row {empty_rows[0]}"
        warnings.warn(message, stacklevel=2)
    id_columns = pd.DataFrame({name: table.read_as_text(name) for name in left_out}, rows)
    id_columns = id_columns.reindex(rows.union(pd.Index(empty_rows, dtype=int)), fill_value="")
    return Data(features, labels, id_columns=id_columns, row_numbers=rows.to_numpy())


def _read_labels(table: Table, name: str | None, *, are_numbers: bool = False) -> Array:
    """Read the labels in column `name`; with None, every row is unlabelled.

    Among two or more numbers, NA and the like are missing labels. Among words they may be a class.
    """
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


def _select_training_rows(labels: Array, task: Task) -> Array:
    """Return a mask of the rows that have a label, and warn of others. Outliers use all rows."""
    has_label: Array = Data(None, labels).is_labelled | (task == "outliers")
    if not has_label.any():
        raise InputError("no row has a label")
    if not has_label.all():
        warnings.warn(f"rows without a label are left out: {(~has_label).sum():,}", stacklevel=2)
    return has_label
