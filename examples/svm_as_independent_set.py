"""An SVM's support vectors as a heavy independent set, and a picture of three sparse models.

python svm_as_independent_set.py PICTURE.png      needs the 'plot' extra
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import cliquekit as ck
from cliquekit.svm import CliqueSVC, NuCliqueSVC

C, GAMMA = 1.0, 2.0
X, y = make_moons(300, noise=0.17, random_state=0)

# Eq. 3 with SVC's matrix H for its adjacency: each row brings 1, less what it shares with others.
signs = 2 * y - 1
H = np.outer(signs, signs) * rbf_kernel(X, gamma=GAMMA)
graph = ck.Graph.from_adjacency(
    np.ones_like(H),
    node_weight=C - C**2 * H.diagonal() / 2,
    edge_weight=-(C**2) * H,
)
chosen = ck.solve(graph, max_steps=20_000).nodes

svc = SVC(C=C, gamma=GAMMA).fit(X, y)
print(f"The independent set has {len(chosen)} rows, {y[chosen].sum()} of them from class 1.")
print(f"{np.isin(chosen, svc.support_).sum()} are among SVC's {len(svc.support_)} support vectors.")

models = {
    "SVC": svc,
    "NuCliqueSVC": NuCliqueSVC(C=C, gamma=GAMMA, tol=1.5e-2).fit(X, y),
    "CliqueSVC": CliqueSVC(C=C, gamma=GAMMA, budget=6).fit(X, y),
}
figure, panels = plt.subplots(1, 3, figsize=(11, 3.2), layout="constrained")
for panel, (name, model) in zip(panels, models.items(), strict=True):
    DecisionBoundaryDisplay.from_estimator(
        model,
        X,
        response_method="predict",
        grid_resolution=300,
        cmap="coolwarm",
        alpha=0.25,
        ax=panel,
    )
    panel.scatter(*X.T, c=y, cmap="coolwarm", s=9)
    panel.scatter(*model.support_vectors_.T, s=60, facecolors="none", edgecolors="black")
    title = f"{name}: {len(model.support_vectors_)} vectors, {model.score(X, y):.1%}"
    panel.set(title=title, xticks=[], yticks=[])
figure.savefig(sys.argv[1], dpi=90)
