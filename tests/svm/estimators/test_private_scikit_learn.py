"""This file must not import cliquekit, so that it can still say why that import fails."""

import numpy as np
import pytest
from sklearn.utils import multiclass

ADVICE = (
    "scikit-learn has changed check_classification_targets, which is not in its API reference. "
    "Replace it in svm/estimators/base.py, with the public type_of_target"
)


def test_the_check_of_class_labels_is_as_the_estimators_expect():
    check = getattr(multiclass, "check_classification_targets", None)
    assert check is not None, ADVICE

    def accepts(y):
        try:
            check(np.array(y))
        except ValueError:
            return False
        except TypeError:
            pytest.fail(ADVICE)
        return True

    verdicts = [accepts(y) for y in ([0, 1], ["a", "b", "c"], [0.5, 1.5])]
    assert verdicts == [True, True, False], ADVICE
