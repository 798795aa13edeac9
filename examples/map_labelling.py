"""Name as many towns on a map as fit, the large ones first, with no two names overlapping.

A name has four candidate places, one at each corner of its dot. Each is a node that weighs the
town's importance. Two conflict if they overlap or name the same town. The labelling is the
heaviest independent set of the conflicts.

python map_labelling.py PICTURE.png      needs the extra `plot`
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import cliquekit as ck

N_TOWNS, LETTER = 300, np.array([0.0155, 0.03])  # a letter's width and height

rng = np.random.default_rng(0)
towns = rng.uniform(size=(N_TOWNS, 2)) * [2, 1]
importance = np.ceil(10 * rng.uniform(size=N_TOWNS) ** 3).astype(int)
syllables = ["al", "ber", "dun", "fen", "ham", "ley", "mor", "ton", "wick"]
names = ["".join(rng.choice(syllables, rng.integers(2, 4))).title() for _ in towns]

town_of = np.repeat(np.arange(N_TOWNS), 4)
size = np.array([LETTER * [len(name), 1] for name in names])[town_of]
corner = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (N_TOWNS, 1))
low, high = towns[town_of] - size * corner, towns[town_of] + size * (1 - corner)
overlap = ((low[:, None] < high) & (low < high[:, None])).all(axis=2)
conflicts = np.argwhere(np.triu(overlap | (town_of[:, None] == town_of), 1))

graph = ck.Graph.from_edges(conflicts, node_weight=importance[town_of])
hides_a_town = ((low[:, None] < towns) & (towns < high[:, None])).all(axis=2).any(axis=1)
result = ck.solve(graph.complement(), exclude=np.flatnonzero(hides_a_town))
print(f"{len(result.nodes)} of {N_TOWNS} towns are named. Proved optimal: {result.optimal}")

figure = Figure(figsize=(9, 4.5), layout="constrained")
axes = figure.subplots()
for node in result.nodes:
    axes.add_patch(Rectangle(low[node], *size[node], color="mistyrose", linewidth=0))
    axes.text(*(low + size / 2)[node], names[town_of[node]], size=6.5, ha="center", va="center")
is_named = np.isin(np.arange(N_TOWNS), town_of[result.nodes])
axes.scatter(*towns.T, s=3 + 2 * importance, color=np.where(is_named, "crimson", "grey"))
axes.set(aspect="equal", xticks=[], yticks=[])
figure.savefig(sys.argv[1])
