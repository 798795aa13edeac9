"""Kernel SVMs with few support vectors, for scikit-learn, and their model files."""

from cliquekit.svm.estimators.clique_one_class_svm import CliqueOneClassSVM
from cliquekit.svm.estimators.clique_svc import CliqueSVC
from cliquekit.svm.estimators.clique_svr import CliqueSVR
from cliquekit.svm.estimators.nu_clique_svc import NuCliqueSVC
from cliquekit.svm.model_file import load, save

__all__ = ["CliqueOneClassSVM", "CliqueSVC", "CliqueSVR", "NuCliqueSVC", "load", "save"]
