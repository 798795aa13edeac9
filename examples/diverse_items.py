"""Choose k items that are good and unlike each other: here, sites for weather stations.

Every two sites are joined by an edge that weighs their distance, unless they are too close to be
chosen together. A site's own quality is its node weight. The choice is the heaviest k-clique.

python diverse_items.py PICTURE.png      needs the extra `plot`
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import cliquekit as ck

K, MIN_DISTANCE = 6, 0.25

rng = np.random.default_rng(0)
sites, quality = rng.uniform(size=(80, 2)), rng.uniform(0, 3, 80)
distance = cdist(sites, sites)
graph = ck.Graph.from_adjacency(distance >= MIN_DISTANCE, quality, edge_weight=distance)
result = ck.solve(graph, min_size=K, max_size=K)
print(f"Sites {result.nodes} weigh {result.weight:.2f}. Proved optimal: {result.optimal}")

figure = Figure(figsize=(8, 4.5), layout="constrained")
choices = {"The best sites": np.argsort(-quality)[:K], "Good and far apart": result.nodes}
for axes, (title, chosen) in zip(figure.subplots(1, 2), choices.items(), strict=True):
    axes.scatter(*sites.T, s=5 + 30 * quality, color="silver")
    axes.scatter(*sites[chosen].T, s=5 + 30 * quality[chosen], color="crimson")
    axes.set(title=title, aspect="equal", xticks=[], yticks=[])
figure.savefig(sys.argv[1])
