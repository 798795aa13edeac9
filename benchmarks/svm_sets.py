"""The LIBSVM data sets, and a memory for results that take long and are not timed."""

import functools
import json
import lzma

from sklearn.datasets import load_svmlight_file

from common import RESULTS, data_folder

# Training file -> test file. Other pairs of a family share rows.
TEST_FILES = {
    **{name: f"{name}.t" for name in ("a1a", "a2a", "a3a", "a4a")},
    **dict.fromkeys(("a6a", "a8a", "a9a"), "a9a.t"),
    **{name: f"{name}.t" for name in ("w1a", "w7a")},
    "w8a.train": "w8a.test",
    "cod-rna.train": "cod-rna.test",
    "ijcnn1.tr": "ijcnn1.val",
    **{name: f"{name}.t" for name in ("splice", "svmguide1", "dna.scale", "satimage.scale")},
    **{name: f"{name}.t" for name in ("pendigits", "letter.scale")},
}
WITHOUT_TEST_FILE = ("heart_scale", "w8a", "cod-rna.std")


@functools.cache
def load(name):
    """Mostly empty rows stay sparse. The highest index differs between the files of a family."""
    width = {"a": 123, "w": 300}.get(name[0])
    with lzma.open(data_folder("svm") / f"{name}.xz") as stream:
        X, y = load_svmlight_file(stream, n_features=width, zero_based=False)
    X.indices, X.indptr = X.indices.astype("int32"), X.indptr.astype("int32")  # for SVC
    return (X if width else X.toarray()), y


def split_for_validation(name):
    """The last fifth validates: ijcnn1 is a time series, in which a random fifth would leak."""
    X, y = load(name)
    cut = len(y) * 4 // 5
    return X[:cut], y[:cut], X[cut:], y[cut:]


def remembered(function):
    @functools.wraps(function)
    def recall(*arguments):
        path = RESULTS / "svm" / f"{function.__name__}{arguments}.json"
        if not path.exists():
            result = json.dumps(function(*arguments))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(result)
        return json.loads(path.read_text())

    return recall
