"""Find the few right matches between two 3D scans, among 95% wrong ones.

A rigid motion keeps distances, so two right matches agree on the distance between their points.
The right matches are therefore a clique in the graph of agreeing pairs.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import cliquekit as ck

NOISE = 0.01


def matches(n_matches=1000, n_right=50, seed=0):
    """Return two (n, 3) arrays of matched points, and which of the matches are right."""
    rng = np.random.default_rng(seed)
    source, wrong = rng.uniform(size=(2, n_matches, 3))
    is_right = rng.permutation(n_matches) < n_right
    target = Rotation.random(random_state=seed).apply(np.where(is_right[:, None], source, wrong))
    return source, target + 5 + rng.uniform(-NOISE, NOISE, target.shape) / np.sqrt(3), is_right


def agreement(source, target):
    """Return a boolean matrix of which pairs of matches have the same distance in both scans."""
    return np.abs(cdist(source, source) - cdist(target, target)) <= 2 * NOISE


if __name__ == "__main__":
    source, target, is_right = matches()
    result = ck.solve(ck.Graph.from_adjacency(agreement(source, target)))
    print(f"{is_right[result.nodes].sum()} of the {len(result.nodes)} kept matches are right.")
    print(f"Proved to be the largest agreeing set: {result.optimal}")
