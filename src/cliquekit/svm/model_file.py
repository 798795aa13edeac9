"""Model files: an npz archive of arrays with a JSON header. docs/svm.md gives the format."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from cliquekit._io.archive import Arrays, read_archive, write_archive
from cliquekit._io.errors import InputError
from cliquekit._io.sparse_indices import check_indices
from cliquekit.svm.estimators.base import count_scores
from cliquekit.svm.estimators.clique_svc import CliqueSVC
from cliquekit.svm.estimators.nu_clique_svc import NuCliqueSVC
from cliquekit.svm.tabular import pipelines
from cliquekit.svm.tabular.table_columns import TableColumns

_KIND, _VERSION = "classifier model", 1
_CLASSIFIERS = {"CliqueSVC": CliqueSVC, "NuCliqueSVC": NuCliqueSVC}
_CSR_PARTS = ("data", "indices", "indptr")


def save(model: CliqueSVC | NuCliqueSVC | Pipeline, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, atomically and without pickle.

    Parameters
    ----------
    model : CliqueSVC, NuCliqueSVC or Pipeline
        Either estimator, alone or after a StandardScaler, or a Pipeline from `load`.
    path : str or path
        The file to write.

    Raises
    ------
    InputError
        For any other model, and for a kernel or a metric that is a function.
    NotFittedError
        If the model is not fitted.

    Examples
    --------
    >>> from cliquekit import svm
    >>> model = svm.CliqueSVC(budget=2).fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> svm.save(model, "model.npz")
    >>> svm.load("model.npz")
    CliqueSVC(budget=2)
    """
    classifier = pipelines.classifier_of(model)
    if type(classifier) not in _CLASSIFIERS.values():
        raise InputError(f"only CliqueSVC and NuCliqueSVC can be saved, not {classifier!r}")
    check_is_fitted(classifier)
    imputer, scaler = pipelines.number_steps_of(model)
    arrays: Arrays = {}
    header = {"type": type(classifier).__name__}
    steps = {"classifier": classifier, "imputer": imputer, "scaler": scaler}
    header |= {name: _pack(name, step, arrays) for name, step in steps.items() if step is not None}
    if (columns := pipelines.table_columns_of(model)) is not None:
        header["columns"] = columns.get_params()
    write_archive(Path(path), _KIND, _VERSION, header, arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Open what `save` or 'cliquekit svm train' wrote.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    model : CliqueSVC, NuCliqueSVC or Pipeline
        The fitted model. A table's model is a Pipeline that takes raw DataFrames.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or has a newer format.

    Examples
    --------
    >>> from cliquekit import svm
    >>> model = svm.CliqueSVC().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> svm.save(model, "model.npz")
    >>> svm.load("model.npz").predict([[0.5], [4.5]]).tolist()
    ['low', 'high']
    """
    header, arrays = read_archive(Path(path), _KIND, _VERSION)
    try:
        return _build(header, arrays)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the model is damaged ({error!r})") from error


def _pack(name: str, step: Any, arrays: Arrays) -> Any:
    """Return a step's settings and its learnt values, except for arrays, which go to `arrays`."""
    learnt, lists, shapes = {}, {}, {}
    for key, value in vars(step).items():
        if key.startswith("_") or not key.endswith("_"):
            continue
        if sparse.issparse(value):
            shapes[key] = [int(length) for length in value.shape]
            arrays |= {f"{name}.{key}.{part}": getattr(value, part) for part in _CSR_PARTS}
        elif isinstance(value, np.ndarray) and value.dtype == object:
            lists[key] = [_plain(item) for item in value]
        elif isinstance(value, np.ndarray):
            arrays[f"{name}.{key}"] = value
        else:
            learnt[key] = _plain(value)
    # `table_pipeline` fixes the imputer's settings, and one of them is NaN, which JSON lacks.
    settings = {} if name == "imputer" else step.get_params()
    settings = {key: _setting(key, value) for key, value in settings.items()}
    return {"settings": settings, "learnt": learnt, "lists": lists, "sparse": shapes}


def _setting(key: str, value: Any) -> Any:
    if callable(value):
        raise InputError(
            f"a model whose {key} is a function cannot be saved: the file holds no code"
        )
    if isinstance(value, dict):  # JSON would turn the classes into strings
        return [[_plain(label), _plain(weight)] for label, weight in value.items()]
    if isinstance(value, np.random.RandomState):
        return None
    return "inf" if value == math.inf else _plain(value)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _build(header: dict[str, Any], arrays: Arrays) -> Any:
    classifier = _CLASSIFIERS[header["type"]]()
    _unpack("classifier", classifier, header, arrays)
    _check(classifier)
    if "columns" in header:
        columns = TableColumns(**header["columns"])
        model = pipelines.table_pipeline(columns, classifier)
        # Fitting to one row sets the steps up; the stored values then replace what they learnt.
        texts = {name: categories[0] for name, categories in columns.texts.items()}
        example = pd.DataFrame([dict.fromkeys(columns.numbers, 0.0) | texts])
        model[:-1].fit(example)
        for name, step in zip(("imputer", "scaler"), pipelines.number_steps_of(model), strict=True):
            if step is not None:
                _unpack(name, step, header, arrays)
        model.predict(example)  # raises if the steps do not fit together
        return model
    if "scaler" in header:
        return make_pipeline(_unpack("scaler", StandardScaler(), header, arrays), classifier)
    return classifier


def _unpack(name: str, step: Any, header: dict[str, Any], arrays: Arrays) -> Any:
    entry = header[name]
    for key, value in entry["settings"].items():
        value = dict(value) if isinstance(value, list) else value
        step.set_params(**{key: math.inf if value == "inf" else value})
    learnt = entry["learnt"] | {
        key: np.array(items, object) for key, items in entry["lists"].items()
    }
    for key, shape in entry["sparse"].items():
        parts = tuple(arrays[f"{name}.{key}.{part}"] for part in _CSR_PARTS)
        learnt[key] = sparse.csr_array(parts, shape=tuple(shape))
        check_indices(learnt[key], key)
    for full_name, values in arrays.items():
        if full_name.startswith(f"{name}.") and full_name.endswith("_"):
            learnt[full_name.removeprefix(f"{name}.")] = values
    vars(step).update({key: value for key, value in learnt.items() if key.endswith("_")})
    return step


def _check(classifier: Any) -> None:
    classifier._check_settings()
    n_classes = len(classifier.classes_)
    n_scores, n_vectors = count_scores(n_classes), classifier.support_vectors_.shape[0]
    fits = (
        n_classes >= 2
        and classifier.support_vectors_.shape == (n_vectors, classifier.n_features_in_)
        and classifier.dual_coef_.shape == (n_scores, n_vectors)
        and classifier.intercept_.shape == (n_scores,)
        and len(pipelines.class_names_of(classifier)) == n_classes
    )
    if not (fits and np.isfinite(classifier.dual_coef_).all() and classifier.gamma_ > 0):
        raise ValueError("its arrays do not fit together")
