"""Save and load models, as an npz archive with a JSON header. docs/svm.md gives the format."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from cliquekit._io.archive import Arrays, read_archive, write_archive
from cliquekit._io.errors import InputError
from cliquekit._io.sparse_indices import check_sparse_indices
from cliquekit.svm.estimators.base import KernelMachine, count_scores
from cliquekit.svm.estimators.clique_one_class_svm import CliqueOneClassSVM
from cliquekit.svm.estimators.clique_svc import CliqueSVC
from cliquekit.svm.estimators.clique_svr import CliqueSVR
from cliquekit.svm.estimators.nu_clique_svc import NuCliqueSVC
from cliquekit.svm.tabular import pipelines
from cliquekit.svm.tabular.file_facts import list_class_names
from cliquekit.svm.tabular.table_columns import TableColumns

# Files call every estimator a "classifier", because the first format held only classifiers.
_KIND, _VERSION = "classifier model", 3
_ESTIMATORS = {
    kind.__name__: kind for kind in (CliqueSVC, CliqueSVR, CliqueOneClassSVM, NuCliqueSVC)
}
_CSR_PARTS = ("data", "indices", "indptr")


def save(model: KernelMachine | Pipeline, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, atomically and without pickle.

    Parameters
    ----------
    model : estimator or Pipeline
        Any estimator of `cliquekit.svm`, alone or after a StandardScaler, MinMaxScaler,
        MaxAbsScaler, RobustScaler or Normalizer; or a Pipeline from `load`.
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
    estimator = pipelines.get_estimator(model)
    if type(estimator) not in _ESTIMATORS.values():
        raise InputError(f"only {', '.join(_ESTIMATORS)} can be saved, not {estimator!r}")
    check_is_fitted(estimator)
    steps = {"classifier": estimator} | pipelines.get_number_steps(model)
    arrays: Arrays = {}
    header = {name: _pack_step(name, step, arrays) for name, step in steps.items()}
    header["type"] = type(estimator).__name__
    if "scaler" in steps:
        header["scaler"]["type"] = type(steps["scaler"]).__name__
    if (columns := pipelines.get_table_columns(model)) is not None:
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
    model : estimator or Pipeline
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
        return _build_model(header, arrays)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the model is damaged ({error!r})") from error


def _pack_step(name: str, step: Any, arrays: Arrays) -> Any:
    """Return the header's entry for a fitted step, and add the step's arrays to `arrays`."""
    scalars, lists, shapes = {}, {}, {}
    for key, value in vars(step).items():
        if key.startswith("_") or not key.endswith("_"):
            continue
        if sparse.issparse(value):
            shapes[key] = [int(length) for length in value.shape]
            arrays |= {f"{name}.{key}.{part}": getattr(value, part) for part in _CSR_PARTS}
        elif isinstance(value, np.ndarray) and value.dtype == object:
            lists[key] = [_to_python_scalar(item) for item in value]
        elif isinstance(value, np.ndarray):
            arrays[f"{name}.{key}"] = value
        else:
            scalars[key] = _to_python_scalar(value)
    # The imputer's settings are not stored. `build_table_pipeline` always sets the same ones, and
    # one of them is NaN, which JSON lacks.
    settings = {} if name == "imputer" else step.get_params()
    settings = {key: _encode_setting(key, value) for key, value in settings.items()}
    return {"settings": settings, "learnt": scalars, "lists": lists, "sparse": shapes}


def _encode_setting(key: str, value: Any) -> Any:
    """Convert a setting to a value that JSON can hold."""
    if callable(value):
        raise InputError(
            f"a model whose {key} is a function cannot be saved: the file holds no code"
        )
    if isinstance(value, dict):  # JSON would turn the classes into strings
        return [
            [_to_python_scalar(label), _to_python_scalar(weight)] for label, weight in value.items()
        ]
    if isinstance(value, tuple):
        return [*map(_to_python_scalar, value)]
    if isinstance(value, np.random.RandomState):
        return None
    return "inf" if value == math.inf else _to_python_scalar(value)


def _to_python_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _build_model(header: dict[str, Any], arrays: Arrays) -> Any:
    """Rebuild the estimator, and any preprocessing, from a file's header and arrays."""
    estimator = _restore_step("classifier", _ESTIMATORS[header["type"]](), header, arrays)
    _check_loaded_estimator(estimator)
    if "columns" in header:
        columns = TableColumns(**header["columns"])
        model = pipelines.build_table_pipeline(
            columns, estimator, compresses="compressor" in header
        )
        # Fitting to one row sets the steps up; the stored values then replace what they learnt.
        texts = {name: categories[0] for name, categories in columns.texts.items()}
        dates = dict.fromkeys(columns.dates or (), pd.Timestamp(0))
        example = pd.DataFrame([{**dict.fromkeys(columns.numbers, 0.0), **dates, **texts}])
        model[:-1].fit(example)
        for name, step in pipelines.get_number_steps(model).items():
            _restore_step(name, step, header, arrays)
        model.predict(example)  # raises if the steps do not fit together
        return model
    if "scaler" in header:
        scaler = pipelines.SCALERS[header["scaler"].get("type", "StandardScaler")]()
        return make_pipeline(_restore_step("scaler", scaler, header, arrays), estimator)
    return estimator


def _restore_step(name: str, step: Any, header: dict[str, Any], arrays: Arrays) -> Any:
    """Give `step` its stored settings and fitted attributes, and return it."""
    entry = header[name]
    for key, value in entry["settings"].items():
        if isinstance(value, list):
            value = dict(value) if key == "class_weight" else tuple(value)
        step.set_params(**{key: math.inf if value == "inf" else value})
    attributes = entry["learnt"] | {
        key: np.array(items, object) for key, items in entry["lists"].items()
    }
    for key, shape in entry["sparse"].items():
        parts = tuple(arrays[f"{name}.{key}.{part}"] for part in _CSR_PARTS)
        attributes[key] = sparse.csr_array(parts, shape=tuple(shape))
        check_sparse_indices(attributes[key], key)
    for full_name, values in arrays.items():
        if full_name.startswith(f"{name}.") and full_name.endswith("_"):
            attributes[full_name.removeprefix(f"{name}.")] = values
    vars(step).update({key: value for key, value in attributes.items() if key.endswith("_")})
    return step


def _check_loaded_estimator(estimator: Any) -> None:
    """Raise ValueError if the estimator's settings are invalid, or its arrays do not match."""
    estimator._check_settings()
    n_scores, n_vectors, has_classes = 1, estimator.support_vectors_.shape[0], True
    if is_classifier(estimator):
        n_scores = count_scores(n_classes := len(estimator.classes_))
        has_classes = 2 <= n_classes == len(list_class_names(estimator))
    is_consistent = (
        has_classes
        and estimator.support_vectors_.shape == (n_vectors, estimator.n_features_in_)
        and estimator.dual_coef_.shape == (n_scores, n_vectors)
        and estimator.intercept_.shape == (n_scores,)
    )
    if estimator.gamma == "learn":
        scales = estimator.feature_scales_
        is_consistent = (
            is_consistent
            and scales.shape == (estimator.n_features_in_,)
            and np.isfinite(scales).all()
        )
    if not (is_consistent and np.isfinite(estimator.dual_coef_).all() and estimator.gamma_ > 0):
        raise ValueError("its arrays do not fit together")
