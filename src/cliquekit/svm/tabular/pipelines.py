"""A classifier with the preprocessing of a table in front, and the parts of such a model."""

from typing import Any, TypedDict

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from cliquekit._io.errors import InputError
from cliquekit.svm.tabular.table_columns import TableColumns

# With more categories than this in all, the encoded table is sparse.
_MAX_DENSE_CATEGORIES = 256


class FileFacts(TypedDict, total=False):
    """What a model remembers of its training file, to read and write other files alike.

    A model that was fitted in Python has none of it, even a table's model that was fitted again.
    """

    target: str
    columns: list[str]
    decimal_mark: str | None
    first_index: int
    spellings: list[str]  # of the classes


def table_pipeline(columns: TableColumns, classifier: Any) -> Pipeline:
    """Gaps get the median, numbers are standardised, and each category gets a column of 0 and 1."""
    fill = SimpleImputer(strategy="median", keep_empty_features=True)
    categories = list(columns.texts.values())
    is_sparse = sum(map(len, categories)) > _MAX_DENSE_CATEGORIES
    one_hot = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=is_sparse)
    encode = ColumnTransformer(
        [
            ("numbers", Pipeline([("fill", fill), ("scale", StandardScaler())]), columns.numbers),
            ("texts", one_hot, list(columns.texts)),
        ],
        sparse_threshold=float(is_sparse),
    )
    return Pipeline([("columns", columns), ("encode", encode), ("svm", classifier)])


def classifier_of(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def table_columns_of(model: Any) -> TableColumns | None:
    first = model[0] if isinstance(model, Pipeline) else None
    return first if isinstance(first, TableColumns) else None


def number_steps_of(model: Any) -> tuple[SimpleImputer | None, StandardScaler | None]:
    """The fitted steps that numbers pass before the classifier. Refuses any other pipeline."""
    if not isinstance(model, Pipeline) or len(model) == 1:
        return None, None
    if (columns := table_columns_of(model)) is not None and len(model) == 3:
        steps = model[1].named_transformers_["numbers"]
        return (steps["fill"], steps["scale"]) if columns.numbers else (None, None)
    if len(model) == 2 and type(model[0]) is StandardScaler:
        return None, model[0]
    raise InputError(
        "a model file can hold a classifier alone, one after a StandardScaler, or a pipeline "
        f"from 'cliquekit svm train'; this pipeline starts with {type(model[0]).__name__}"
    )


def is_calibrated(model: Any) -> bool:
    """`probability=True` does not show it: Ctrl-C may have ended the fit before the calibration."""
    classifier = classifier_of(model)
    return hasattr(classifier, "sharpness_") and bool(classifier.probability)


def file_facts_of(model: Any) -> FileFacts:
    return getattr(classifier_of(model), "file_facts_", FileFacts())


def class_names_of(model: Any) -> list[str]:
    return file_facts_of(model).get("spellings") or [str(label) for label in model.classes_]
