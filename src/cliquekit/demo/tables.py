"""Generate the CSV files of the tutorials on cliques and on SVMs."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd


def write_graphs(folder: Path) -> None:
    """Write two edge lists, of a novel's characters and of nearby sites, and the sites' yields.

    The first graph is from Knuth's Stanford GraphBase, and ships with networkx.
    """
    nx.to_pandas_edgelist(nx.les_miserables_graph()).to_csv(folder / "novel.csv", index=False)
    random = np.random.RandomState(0)
    places, names = random.uniform(0, 45, (5000, 2)), [f"site-{n}" for n in range(5000)]
    near = nx.random_geometric_graph(names, 1, pos=dict(zip(names, places, strict=True)))
    nx.to_pandas_edgelist(near).to_csv(folder / "too-close.csv", index=False)
    yields = pd.DataFrame({"site": names, "yield": random.randint(1, 100, len(names))})
    yields.to_csv(folder / "yields.csv", index=False)


def write_pumps(folder: Path) -> None:
    """Write two tables of made-up pumps, which fail when their speed does not suit their load."""
    random, n_rows = np.random.RandomState(0), 55_000
    load, speed = random.uniform(10, 100, n_rows), random.normal(1500, 250, n_rows)
    make = random.choice(["north", "south", "west"], n_rows)
    strain = np.abs(speed - 1500 - 250 * np.sin(load / 15)) / np.where(make == "west", 300, 450)
    pumps = pd.DataFrame({"id": range(n_rows), "make": make, "load": load, "speed": speed})
    pumps["heat"] = 40 + load / 4 + 20 * strain + random.normal(0, 6, n_rows)
    pumps["failed"] = np.where(strain + random.normal(0, 0.15, n_rows) > 1, "yes", "no")
    pumps.loc[random.uniform(size=n_rows) < 0.02, "load"] = np.nan
    pumps[:50_000].round(1).to_csv(folder / "pumps.csv", index=False)
    pumps[50_000:].round(1).to_csv(folder / "new-pumps.csv", index=False)
