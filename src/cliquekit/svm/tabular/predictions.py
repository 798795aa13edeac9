"""A model's predictions for a data file, as CSV."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cliquekit._io.atomic import write_atomically
from cliquekit._io.formulas import inert
from cliquekit._io.tables.table import listed
from cliquekit.svm.estimators.cross_validation import Accuracy, accuracy_of
from cliquekit.svm.tabular.labels import label_key, respelled
from cliquekit.svm.tabular.pipelines import class_names_of, is_calibrated
from cliquekit.svm.tabular.reading import Data


def write_predictions(model: Any, data: Data, path: Path) -> Accuracy | None:
    """Write a row for each row of `data`. Return the accuracy on those that have a label."""
    names, columns = class_names_of(model), {}
    if is_calibrated(model):
        probabilities = model.predict_proba(data.features)
        columns = {f"p_{name}": column for name, column in zip(names, probabilities.T, strict=True)}
        classes = probabilities.argmax(axis=1)
    else:
        classes = np.searchsorted(model.classes_, model.predict(data.features))
    table = pd.DataFrame({"prediction": np.array([*map(inert, names)])[classes], **columns})
    write_atomically(path, table.to_csv(index=False, lineterminator="\n").encode())
    is_labelled = data.labels != ""
    if not is_labelled.any():
        return None
    truth = respelled(data.labels[is_labelled], names, label_key)
    if unseen := sorted({*truth} - {*names}):
        warnings.warn(
            f"the labels {listed(unseen)} are no classes of the model, so their rows count as "
            f"wrong. Its classes are {listed(names)}",
            stacklevel=2,
        )
    return accuracy_of(np.array(names, object)[classes[is_labelled]] == truth, truth)
