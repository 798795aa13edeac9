"""Record how the training file was written, so that other files are read and written alike."""

from typing import Any, TypedDict

from cliquekit.svm.tabular.pipelines import get_estimator


class FileFacts(TypedDict, total=False):
    """What a model keeps of its training file.

    A model that was fitted in Python has none of it, even a table's model that was fitted again.
    """

    target: str
    columns: list[str]  # all of the file's, in order
    decimal_mark: str | None
    first_index: int  # of a LIBSVM file's features: 0 or 1
    spellings: list[str]  # of the classes; for outliers, of the usual label and the rare one


def get_file_facts(model: Any) -> FileFacts:
    return getattr(get_estimator(model), "file_facts_", FileFacts())


def list_class_names(model: Any) -> list[str]:
    """Return the model's classes as text, spelt as in the training file if there was one."""
    return get_file_facts(model).get("spellings") or [str(label) for label in model.classes_]
