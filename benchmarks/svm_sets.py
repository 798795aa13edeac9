"""The data sets, and a memory for results that take long and are not timed."""

import functools
import json
import lzma

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file, make_blobs
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import RobustScaler, StandardScaler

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


TARGETS = {
    "eeg": "eye",
    "diamonds": "price",
    "housing": "median_house_value",
    **dict.fromkeys(("shuttle", "mammography"), "outlier"),
}


def table(name):
    """Four fifths of the rows to train on, and the rest."""
    rows = pd.read_csv(data_folder("svm") / f"{name}.csv.xz")
    return train_test_split(rows, test_size=0.2, random_state=1)


def split(name):
    """Return the training rows and labels, then the test rows and labels."""
    if name in TEST_FILES:
        return *load(name), *load(TEST_FILES[name])
    if name not in TARGETS:
        return blobs(int(name.split()[0]))
    rows, n_rows = pd.concat(parts := table(name)), len(parts[0])
    y = rows.pop(TARGETS[name]).to_numpy(float)
    X = pd.get_dummies(rows, dtype=float)
    X = X.fillna(X[:n_rows].median()).to_numpy(float)
    is_number = np.arange(X.shape[1]) < rows.select_dtypes("number").shape[1]
    scaler = RobustScaler() if name == "eeg" else StandardScaler()
    X[:, is_number] = scaler.fit(X[:n_rows, is_number]).transform(X[:, is_number])
    if name == "eeg":
        X = X.clip(-5, 5)
    if name in ("diamonds", "housing"):
        y = (y - y[:n_rows].mean()) / y[:n_rows].std()
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def blobs(n_classes, n_features=20, spread=4.0, seed=1):
    """10,000 rows to train on, in Gaussian classes that overlap, and 2,000 more."""
    X, y = make_blobs(12_000, n_features, centers=n_classes, cluster_std=spread, random_state=seed)
    return X[:10_000], y[:10_000], X[10_000:], y[10_000:]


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
