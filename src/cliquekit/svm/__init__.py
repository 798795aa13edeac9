"""Kernel SVMs with few support vectors, for scikit-learn, and their model files."""

from cliquekit.svm.clique_svc import CliqueSVC
from cliquekit.svm.model_file import load, save
from cliquekit.svm.nu_clique_svc import NuCliqueSVC

__all__ = ["CliqueSVC", "NuCliqueSVC", "load", "save"]
