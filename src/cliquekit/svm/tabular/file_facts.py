"""What a model remembers of its training file."""

from typing import Any, TypedDict

from cliquekit.svm.tabular.pipelines import estimator_of


class FileFacts(TypedDict, total=False):
    """By these, other files are read and written alike.

    A model that was fitted in Python has none of it, even a table's model that was fitted again.
    """

    target: str
    columns: list[str]
    decimal_mark: str | None
    first_index: int
    spellings: list[str]  # of the classes; for outliers, of the usual label and the rare one


def file_facts_of(model: Any) -> FileFacts:
    return getattr(estimator_of(model), "file_facts_", FileFacts())


def class_names_of(model: Any) -> list[str]:
    return file_facts_of(model).get("spellings") or [str(label) for label in model.classes_]
