"""Build a table's pipeline of preprocessing and estimator, and get at a pipeline's parts."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

from cliquekit._io.errors import InputError
from cliquekit.svm.tabular.table_columns import TableColumns
from cliquekit.svm.tabular.tails import TailCompressor

SCALERS = {
    scaler.__name__: scaler
    for scaler in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, Normalizer)
}
# From the names of a table's steps for numbers to those in a model file.
_STEP_NAMES = {"fill": "imputer", "compress": "compressor", "scale": "scaler"}
# With more categories than this in all, the encoded table is sparse.
_MAX_DENSE_CATEGORIES = 256


def build_table_pipeline(
    columns: TableColumns, estimator: Any, *, compresses: bool = True
) -> Pipeline:
    """Put a table's preprocessing in front of `estimator`.

    Missing numbers get the median, and numbers are scaled. Each category gets a column of 0 and 1.
    Only older model files lack the step that `compresses` the tails.
    """
    numbers = [
        ("fill", SimpleImputer(strategy="median", keep_empty_features=True)),
        *(
            [("compress", TailCompressor(removes_skew=estimator.gamma == "learn"))]
            if compresses
            else []
        ),
        ("scale", StandardScaler()),
    ]
    categories = list(columns.texts.values())
    is_sparse = sum(map(len, categories)) > _MAX_DENSE_CATEGORIES
    one_hot = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=is_sparse)
    encode = ColumnTransformer(
        [
            ("numbers", Pipeline(numbers), columns.list_number_features()),
            ("texts", one_hot, list(columns.texts)),
        ],
        sparse_threshold=float(is_sparse),
    )
    return Pipeline([("columns", columns), ("encode", encode), ("svm", estimator)])


def get_estimator(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def get_table_columns(model: Any) -> TableColumns | None:
    """Return the first step of a model that takes raw tables, or None for any other model."""
    first = model[0] if isinstance(model, Pipeline) else None
    return first if isinstance(first, TableColumns) else None


def get_number_steps(model: Any) -> dict[str, Any]:
    """Return the fitted steps that preprocess numbers, by their names in a model file.

    Raise InputError for a pipeline that a model file cannot hold.
    """
    if not isinstance(model, Pipeline) or len(model) == 1:
        return {}
    if (columns := get_table_columns(model)) is not None and len(model) == 3:
        steps = (
            model[1].named_transformers_["numbers"].steps if columns.list_number_features() else []
        )
        return {_STEP_NAMES[name]: step for name, step in steps}
    if len(model) == 2 and type(model[0]) in SCALERS.values():
        return {"scaler": model[0]}
    raise InputError(
        f"a model file can hold an estimator alone, one after a scaler ({', '.join(SCALERS)}), or "
        f"a pipeline from 'cliquekit svm train'; this one starts with {type(model[0]).__name__}"
        + (f" and has {len(model)} steps" if len(model) > 2 else "")
    )


def is_calibrated(model: Any) -> bool:
    """Say whether the model gives probabilities.

    `probability=True` is not enough, since Ctrl-C may have ended the fit before the calibration.
    """
    classifier = get_estimator(model)
    return hasattr(classifier, "sharpness_") and bool(classifier.probability)
