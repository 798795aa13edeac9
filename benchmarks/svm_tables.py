"""`svm train` with no options on raw tables, beside gradient boosting, on one thread each.

Each table is tested on a random fifth of its rows.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from svm_table_sets import NAMES, NOISY, TABLES, split_table
from threadpoolctl import threadpool_limits

from cliquekit import svm

from common import print_header, print_row, timed

PREDICTED_ROWS = 20_000


def prepare_for_boosting(rows):
    """Mark text as categories, and give a date's calendar."""
    rows = rows.copy()
    if "time" in rows:
        time = pd.to_datetime(rows.pop("time")).dt
        rows = rows.assign(
            year=time.year, day=time.day_of_year, weekday=time.day_of_week, hour=time.hour
        )
    texts = rows.select_dtypes(exclude="number").columns
    return rows.astype(dict.fromkeys(texts, "category"))


def run_training(rows, task, *options):
    """Return the model of the whole command, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(table := Path(folder, "table.csv"), index=False)
        words = ["svm", "train", table, "-o", Path(folder, "model.npz"), "--task", task, *options]
        command = [sys.executable, "-m", "cliquekit", *words]
        _, seconds = timed(lambda: subprocess.run(command, capture_output=True, check=True))
        return svm.load(Path(folder, "model.npz")), seconds


def time_prediction(predict, rows):
    return min(timed(predict, rows)[1] for _ in range(3))


def drop_copies(test, train):
    """Return the test rows that repeat no training row."""
    return test[~pd.MultiIndex.from_frame(test).isin(pd.MultiIndex.from_frame(train))]


def compare(name, *, tune, without_copies):
    """Print a table's row. Return our lead in points, and the ratios of times."""
    (train, test), task = split_table(name), TABLES[name.removesuffix(NOISY)].task
    test = drop_copies(test, train) if without_copies else test
    options = ["--tune"] if tune else []
    X, y = test.iloc[:, :-1], test.iloc[:, -1]
    model, seconds = run_training(train, task, *options)
    one_width, its_seconds = run_training(train, task, "--gamma", "scale", *options)
    kind = HistGradientBoostingRegressor if task == "regress" else HistGradientBoostingClassifier
    boosting = kind(random_state=0).fit(prepare_for_boosting(train.iloc[:, :-1]), train.iloc[:, -1])
    ours, theirs = 100 * model.score(X, y), 100 * boosting.score(prepare_for_boosting(X), y)
    many = X.sample(PREDICTED_ROWS, replace=True, random_state=0)
    speed_up = time_prediction(
        lambda rows: boosting.predict(prepare_for_boosting(rows)), many
    ) / time_prediction(model.predict, many)
    print_row(
        *(name, f"{len(train):,}", "R²" if task == "regress" else "Accuracy", f"**{ours:.1f}**"),
        *(theirs, 100 * one_width.score(X, y), model[-1].support_vectors_.shape[0]),
        *(seconds, its_seconds, speed_up),
    )
    return ours - theirs, seconds / its_seconds, speed_up


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=NAMES, metavar="TABLE", help="all by default")
    parser.add_argument("--tune", action="store_true", help="pass --tune to the command")
    parser.add_argument(
        "--without-copies", action="store_true", help="test on rows that repeat no training row"
    )
    options = vars(parser.parse_args())
    names = options.pop("tables")
    print_header(
        *("Table", "Rows", "Measure", "Default", "Boosting", "One width", "Vectors"),
        *("Command, s", "With one width, s", "Predict, times faster"),
    )
    with threadpool_limits(1):
        results = [compare(name, **options) for name in names]
    leads, slow_downs, speed_ups = zip(*results, strict=True)
    print(f"\nMean lead {statistics.mean(leads):.2f} points; least {min(leads):.1f}.")
    print(f"The command takes {statistics.geometric_mean(slow_downs):.1f} times as long.")
    print(f"Predicting is {statistics.geometric_mean(speed_ups):.1f} times as fast.")
