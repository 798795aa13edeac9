"""Raw tables for `svm train`, each split once into training and test rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from common import data_folder

NOISY = " + noise"


class TableSet(NamedTuple):
    file: str
    task: str
    target: str | None = None  # None for a file with no header, whose last column is the target
    dropped: tuple[str, ...] = ()  # ids, and columns that give the target away


TABLES = {
    "housing": TableSet("housing.csv.xz", "regress", "median_house_value"),
    "diamonds": TableSet("diamonds.csv.xz", "regress", "price"),
    "bikes": TableSet("bikes.csv.xz", "regress", "rentals"),
    "eeg": TableSet("eeg.csv.xz", "classify", "eye"),
    "shuttle": TableSet("shuttle.csv.xz", "classify", "outlier"),
    "mammography": TableSet("mammography.csv.xz", "classify", "outlier"),
    "abalone": TableSet("abalone.csv", "regress"),
    "concrete": TableSet("concrete.csv", "regress", "strength"),
    "insurance": TableSet("insurance.csv", "regress", "charges"),
    "wine": TableSet("whitewines.csv", "regress", "quality"),
    "pollution": TableSet("pollution.csv", "regress", "pm2.5", ("No",)),
    "adult": TableSet("adult-train.csv", "classify"),
    "bank": TableSet("bank_marketing_test.csv", "classify", "y"),
    "churn": TableSet(
        "Churn_Modelling.csv", "classify", "Exited", ("RowNumber", "CustomerId", "Surname")
    ),
    "credit": TableSet("credit.csv", "classify", "default"),
    "letter": TableSet("letterdata.csv", "classify", "letter"),
    "phoneme": TableSet("phoneme.csv", "classify"),
    "spam": TableSet("spam.csv", "classify", "type"),
    "vehicle": TableSet("Vehicle.csv", "classify", "Class"),
}
NAMES = [*TABLES, *(name + NOISY for name in list(TABLES)[:6])]


def split_table(name):
    """Return the training rows and a random fifth to test on. The target is the last column."""
    table = TABLES[name.removesuffix(NOISY)]
    header = 0 if table.target else None
    rows = pd.read_csv(data_folder("svm") / table.file, header=header, skipinitialspace=True)
    rows = rows if table.target else rows.add_prefix("x")
    target = rows.pop(table.target or rows.columns[-1])
    rows = rows.drop(columns=list(table.dropped))
    if name.endswith(NOISY):
        noise = np.random.default_rng(0).normal(size=(len(rows), 20)).round(4)
        rows = rows.join(pd.DataFrame(noise).add_prefix("noise"))
    rows = rows.join(target).dropna(subset=target.name)
    return train_test_split(rows, test_size=0.2, random_state=1)
