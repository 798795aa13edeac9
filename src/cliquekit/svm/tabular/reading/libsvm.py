"""Read LIBSVM's format: a label, then index:value for each feature that is not 0."""

import io
import itertools
import re
import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from cliquekit._io.errors import InputError, prefix_errors_with
from cliquekit._io.limits import FEATURE_LIMIT
from cliquekit._io.source import Source
from cliquekit._io.tables.cells import parse_number_column
from cliquekit.svm.matrices import Array, Matrix

_FEATURE = r"\d+:[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# A table's row that ends in "2024-01-31 12:30" would pass for a label and one feature.
_TIME_STAMP = r"\S*\d[-/.]\d+[-/.]\d+ \d\d?:\d\d$"
_LINE = re.compile(rf"(?!{_TIME_STAMP})([^\s:]++\s+)?(qid:\d+\s+)?{_FEATURE}(\s+{_FEATURE})*")
_SAMPLED_LINES = 200


def is_libsvm(source: Source) -> bool:
    """Say whether most of the first lines that hold more than a label are in this format."""
    lines = map(_strip_comment, source.open_text("replace"))
    feature_lines = (line for line in lines if re.search(r"[\s,;|:]", line))
    matches = [
        bool(_LINE.fullmatch(line)) for line in itertools.islice(feature_lines, _SAMPLED_LINES)
    ]
    return 2 * sum(matches) > len(matches)


def read_libsvm(source: Source, *, numeric_labels: bool = False) -> tuple[Matrix, Array]:
    """Return the sparse rows and the labels.

    A column's number is its index in the file. The labels are text, unless `numeric_labels`.
    """
    # scikit-learn's reader would turn the labels into floats, and name no line in its errors.
    labels, numbers, unlabelled = [], [], io.BytesIO()
    with source.open_checked_text() as stream:
        for number, line in enumerate(map(_strip_comment, stream), start=1):
            if line:
                first_word = line.split(maxsplit=1)[0]
                if re.fullmatch(r"\d+(,\d+)+", first_word):
                    raise InputError(f"line {number}: a row can have only one label")
                labels.append("" if ":" in first_word else first_word)
                numbers.append(number)
                unlabelled.write(f"0 {line[len(labels[-1]) :]}\n".encode())
    unlabelled.seek(0)
    try:
        rows, _ = load_svmlight_file(unlabelled, zero_based=True)
    except (ValueError, OverflowError) as error:
        # It reads line by line, so it has stopped just after the faulty one.
        place = unlabelled.getvalue().count(b"\n", 0, unlabelled.tell()) - 1
        raise InputError(
            f"line {numbers[place]}: expected index:value, with rising indices below 2^31 ({error})"
        ) from error
    if not (is_finite := np.isfinite(rows.data)).all():
        line_number = numbers[_find_row(rows, np.argmin(is_finite))]
        raise InputError(f"line {line_number}: a value is NaN or infinite")
    if rows.nnz:
        with prefix_errors_with(f"line {numbers[_find_row(rows, rows.indices.argmax())]}"):
            FEATURE_LIMIT.check(int(rows.indices.max()))
    if numeric_labels:
        return sparse.csr_array(rows), parse_number_column(
            pd.Series(labels, numbers, object, "label")
        )
    return sparse.csr_array(rows), np.array(labels, object)


def _find_row(rows: Matrix, entry: np.intp) -> int:
    return int(np.searchsorted(rows.indptr, entry, side="right")) - 1


def detect_first_index(rows: Matrix) -> int:
    """Return 0 if the file uses feature 0, else 1."""
    return 0 if rows.nnz and rows.indices.min() == 0 else 1


def align_to_model(rows: Matrix, first_index: int | None, n_features: int) -> Matrix:
    """Number the columns from 0, and give the rows the width that a model expects."""
    if first_index is None:  # the model was fitted in Python
        first_index = detect_first_index(rows)
        if first_index == 1 and rows.shape[1] <= n_features:
            message = "this file's features are taken to count from 1, though 0 would fit too"
            warnings.warn(message, stacklevel=2)
    elif detect_first_index(rows) < first_index:
        message = "this file counts features from 0, so its feature 0 is the model's first"
        warnings.warn(message, stacklevel=2)
        first_index = 0
    rows = rows[:, first_index:]
    if rows[:, n_features:].count_nonzero():
        last = first_index + n_features - 1
        warnings.warn(f"features after {last} are ignored: the model saw none", stacklevel=2)
    rows.resize(rows.shape[0], n_features)
    return rows


def _strip_comment(line: str) -> str:
    return line.partition("#")[0].strip()
