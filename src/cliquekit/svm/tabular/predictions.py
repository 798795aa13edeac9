"""Write a model's predictions for a data file, as CSV."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from cliquekit._io.atomic import write_atomically
from cliquekit._io.formulas import escape_formula
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.svm.tabular.file_facts import get_file_facts, list_class_names
from cliquekit.svm.tabular.labels import encode_outlier_labels, match_spellings, normalise_label
from cliquekit.svm.tabular.measures import (
    Accuracy,
    Measures,
    measure_accuracy,
    measure_errors,
    measure_outliers,
)
from cliquekit.svm.tabular.pipelines import is_calibrated
from cliquekit.svm.tabular.reading.data_files import Data


def write_predictions(model: Any, data: Data, path: Path) -> Measures | None:
    """Write a row for each row of `data`. Return the measures, on those that have a label."""
    if is_classifier(model):
        return _write_classes(model, data, path)
    if is_regressor(model):
        predicted, is_labelled = model.predict(data.features), data.is_labelled
        _write_csv({"prediction": predicted}, data, path)
        return (
            measure_errors(predicted[is_labelled], data.labels[is_labelled])
            if is_labelled.any()
            else None
        )
    scores = model.decision_function(data.features)
    _write_csv({"prediction": np.where(scores < 0, -1, 1), "score": scores}, data, path)
    spellings = get_file_facts(model).get("spellings", [])
    return measure_outliers(scores, encode_outlier_labels(data.labels, spellings))


def _write_csv(columns: dict[str, Any], data: Data, path: Path) -> None:
    """Write the columns, and after them each row's number and the columns that identify it."""
    rows = np.arange(1, len(data.labels) + 1) if data.row_numbers is None else data.row_numbers
    id_columns = pd.DataFrame(index=rows) if data.id_columns is None else data.id_columns
    table = (
        pd.DataFrame(columns, rows)
        .astype(object)
        .reindex(id_columns.index)
        .assign(row=id_columns.index)
    )
    for name, column in id_columns.items():
        title = escape_formula(str(name))
        while title in table:
            title += "_in"
        table[title] = column.map(str).map(escape_formula)
    write_atomically(path, table.to_csv(index=False, lineterminator="\n").encode())


def _write_classes(model: Any, data: Data, path: Path) -> Accuracy | None:
    """Write the predicted classes and any probabilities. Return the accuracy, if labelled."""
    names, columns = list_class_names(model), {}
    if is_calibrated(model):
        probabilities = model.predict_proba(data.features)
        columns = {f"p_{name}": column for name, column in zip(names, probabilities.T, strict=True)}
        classes = probabilities.argmax(axis=1)
    else:
        classes = np.searchsorted(model.classes_, model.predict(data.features))
    _write_csv(
        {"prediction": np.array([*map(escape_formula, names)])[classes], **columns}, data, path
    )
    if not (is_labelled := data.is_labelled).any():
        return None
    truth = match_spellings(data.labels[is_labelled], names, normalise_label)
    if unseen := sorted({*truth} - {*names}):
        warnings.warn(
            f"the labels {join_quoted_names(unseen)} are no classes of the model, so their rows "
            f"count as wrong. Its classes are {join_quoted_names(names)}",
            stacklevel=2,
        )
    return measure_accuracy(np.array(names, object)[classes[is_labelled]] == truth, truth)
