"""Record what users can depend on in a release: `python tests/record_release.py NAME`.

Run it with that release installed. tests/compatibility then holds every later version to it.
"""

import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import cliquekit as ck
from cliquekit import svm, vision

import interface
from scenes import SLOTS, SquareRecipe, photo

STORED = Path(__file__).parent / "stored"


def solver_objects():
    edges = [(0, 1), (1, 2), (0, 2), (2, 3)]
    graph = ck.Graph.from_edges(edges, node_weight=[1, 1, 1, 5])
    result = ck.solve(graph)
    return {
        "graph": graph,
        "complement": graph.complement(),
        "feature graph": ck.Graph.from_features([[1, 0], [0, 1], [1, 0.1]], ["a", "a", "b"]),
        "result": result,
        "interruption": ck.Interrupted(result),
        "input error": ck.InputError("no such node"),
    }


def svm_objects():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.where(X[:, 0] * X[:, 1] > 0, "same", "unlike")
    estimators = {
        "CliqueSVC": svm.CliqueSVC(budget=6, probability=True).fit(X, y),
        "sparse CliqueSVC": svm.CliqueSVC(kernel="poly", budget=4).fit(sparse.csr_array(X), y),
        "NuCliqueSVC": svm.NuCliqueSVC().fit(X, y),
    }
    table_model = svm.load(STORED / "format-1/table-model.npz")
    return {
        "estimators": estimators,
        "unfitted": svm.CliqueSVC(C=3.0),
        "X": X,
        "y": y,
        "scores": {name: model.decision_function(X) for name, model in estimators.items()},
        # Without scikit-learn's own steps, whose pickles are tied to its version.
        "table steps": (table_model[0], table_model[-1]),
    }


def vision_objects(scratch):
    photos = shutil.copytree(STORED / "format-1/photos", scratch / "photos")
    options = {"recipe": SquareRecipe().recipe, "cache_dir": scratch / "cache", "name": "tile"}
    return {
        "discovery": vision.discover([photos, photo(red=3)], **options),
        "example": vision.Example("0.png", SLOTS[0], name="tile"),
    }


def main(name):
    folder = STORED / f"release-{name}"
    folder.mkdir()
    lines = (
        f" {json.dumps(part)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in items.items())
        + "\n }"
        for part, items in interface.describe().items()
    )
    (folder / "interface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with tempfile.TemporaryDirectory() as scratch:
        parts = {"solvers": solver_objects(), "svm": svm_objects()}
        parts["vision"] = vision_objects(Path(scratch))
    for part, objects in parts.items():
        (folder / f"{part}.pickle").write_bytes(pickle.dumps(objects))


if __name__ == "__main__":
    main(*sys.argv[1:])
