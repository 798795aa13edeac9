"""An estimator with the preprocessing of a table in front, and the parts of such a model."""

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


def table_pipeline(columns: TableColumns, estimator: Any, *, compresses: bool = True) -> Pipeline:
    """Gaps get the median, numbers are scaled, and each category gets a column of 0 and 1."""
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


def estimator_of(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def table_columns_of(model: Any) -> TableColumns | None:
    first = model[0] if isinstance(model, Pipeline) else None
    return first if isinstance(first, TableColumns) else None


def number_steps_of(model: Any) -> dict[str, Any]:
    """The fitted steps that numbers pass before the estimator. Refuses any other pipeline."""
    if not isinstance(model, Pipeline) or len(model) == 1:
        return {}
    if (columns := table_columns_of(model)) is not None and len(model) == 3:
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
    """`probability=True` does not show it: Ctrl-C may have ended the fit before the calibration."""
    classifier = estimator_of(model)
    return hasattr(classifier, "sharpness_") and bool(classifier.probability)
