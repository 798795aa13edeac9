"""Check the options of `svm train`, fill in their defaults, and build the estimator."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from cliquekit._io.errors import InputError
from cliquekit.svm.budgeted.spaces import MAX_MOVABLE_WIDTH
from cliquekit.svm.estimators.clique_one_class_svm import CliqueOneClassSVM
from cliquekit.svm.estimators.clique_svc import CliqueSVC
from cliquekit.svm.estimators.clique_svr import CliqueSVR
from cliquekit.svm.tabular.reading.data_files import Data, Task
from cliquekit.svm.tabular.table_columns import build_table_columns

_CONTAMINATION = 0.1  # OneClassSVM's default would call half of all rows outliers
# The tasks that take an option, unless all do.
_TASKS_BY_OPTION = {
    "class_weight": ["classify"],
    "probability": ["classify"],
    "epsilon": ["regress"],
    "nu": ["outliers"],
    "contamination": ["outliers"],
    "C": ["classify", "regress"],
}


@dataclass(frozen=True)
class TrainingOptions:
    """The options of `svm train`. Contradictory ones are refused before any data is read."""

    task: Task
    settings: dict[str, Any]  # of the estimator: only those that the user gave
    tune: bool = False

    def __post_init__(self) -> None:
        needs = {name: _TASKS_BY_OPTION[name] for name in self.settings if name in _TASKS_BY_OPTION}
        needs |= {"tune": _TASKS_BY_OPTION["C"]} if self.tune else {}
        needs |= (
            {"gamma learn": _TASKS_BY_OPTION["C"]} if self.settings.get("gamma") == "learn" else {}
        )
        for name, tasks in needs.items():
            if self.task not in tasks:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} is for --task {' or '.join(tasks)}, not {self.task}")
        estimator = self.build_estimator(None)
        estimator._check_settings()
        if self.tune and estimator.gamma != "learn" and not self.list_settings_to_tune(estimator):
            raise InputError("--tune has nothing to choose: leave out --C or --gamma")

    def build_estimator(self, data: Data | None) -> Any:
        """Return an unfitted estimator. For a table, it learns its kernel where it can."""
        if self.task == "outliers":
            share = {} if "nu" in self.settings else {"contamination": _CONTAMINATION}
            return CliqueOneClassSVM().set_params(**share | self.settings)
        estimator = (CliqueSVC if self.task == "classify" else CliqueSVR)(**self.settings)
        if estimator.kernel == "rbf" and "gamma" not in self.settings and _is_narrow_table(data):
            estimator.set_params(gamma="learn")
        if estimator.gamma == "learn":
            search = "thorough" if self.tune else "quick"
            estimator.set_params(learn_C="C" not in self.settings, search=search)
            # Ignoring small errors would shift every prediction of a target that is mostly 0.
            if self.task == "regress" and "epsilon" not in self.settings:
                estimator.set_params(epsilon=0.0)
        return estimator

    def list_settings_to_tune(self, estimator: Any) -> list[str]:
        """Name the settings that `--tune` must find by trials, for a kernel that is not learnt."""
        if not self.tune or estimator.gamma == "learn":
            return []
        names = ["C"] if estimator.kernel == "linear" else ["C", "gamma"]
        return [name for name in names if name not in self.settings]


def _is_narrow_table(data: Data | None) -> bool:
    """Say whether the data is a table with so few features that each can get a learnt scale."""
    if data is None or not isinstance(data.features, pd.DataFrame):
        return False
    features = build_table_columns(data.features, data.dates or {}).locate_features()
    return bool(max(place.stop for place in features.values()) <= MAX_MOVABLE_WIDTH)
