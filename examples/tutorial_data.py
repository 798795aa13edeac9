"""Write the data of one of the manual's tutorials into the working folder. Nothing is downloaded.

python tutorial_data.py labelling | camera | auditing | cliques | svm
"""

import json
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd


def write_labelling_data():
    """Write two folders of photos with a cup, and the true boxes of the second as COCO."""
    from demo_photos import NEW_SCENES, compose

    compose(Path("photos"))
    cups = compose(Path("new-photos"), NEW_SCENES)
    truth = {
        "categories": [{"id": 1, "name": "cup"}],
        "images": [{"id": n, "file_name": name} for n, name in enumerate(cups)],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for n, (x1, y1, x2, y2) in enumerate(cups.values())
        ],
    }
    Path("truth.json").write_text(json.dumps(truth))


def write_camera_data():
    """Write the demo photos, and a video that pans slowly across the first of them."""
    import av
    from demo_photos import compose
    from PIL import Image

    first, *_ = compose(Path("photos"))
    scene = Image.open(Path("photos", first))
    width, height = (side // 2 * 2 - 20 for side in scene.size)
    with av.open("clip.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=10, width=width, height=height, bit_rate=4_000_000)
        for step in range(20):
            frame = scene.crop((step, step, step + width, step + height))
            video.mux(stream.encode(av.VideoFrame.from_image(frame)))
        video.mux(stream.encode())


def write_auditing_data():
    """Write a YOLO data set of machine parts that has some wrong labels."""
    from inherited_parts import write_parts

    write_parts(Path("parts"))


def write_cliques_data():
    """Write two edge lists, of a novel's characters and of nearby sites, and the sites' yields.

    The first graph is from Knuth's Stanford GraphBase, and ships with networkx.
    """
    nx.to_pandas_edgelist(nx.les_miserables_graph()).to_csv("novel.csv", index=False)
    random = np.random.RandomState(0)
    places, names = random.uniform(0, 45, (5000, 2)), [f"site-{n}" for n in range(5000)]
    near = nx.random_geometric_graph(names, 1, pos=dict(zip(names, places, strict=True)))
    nx.to_pandas_edgelist(near).to_csv("too-close.csv", index=False)
    yields = pd.DataFrame({"site": names, "yield": random.randint(1, 100, len(names))})
    yields.to_csv("yields.csv", index=False)


def write_svm_data():
    """Made-up pumps, which fail when they run far from the speed that suits their load."""
    random, n_rows = np.random.RandomState(0), 55_000
    load, speed = random.uniform(10, 100, n_rows), random.normal(1500, 250, n_rows)
    make = random.choice(["north", "south", "west"], n_rows)
    strain = np.abs(speed - 1500 - 250 * np.sin(load / 15)) / np.where(make == "west", 300, 450)
    pumps = pd.DataFrame({"id": range(n_rows), "make": make, "load": load, "speed": speed})
    pumps["heat"] = 40 + load / 4 + 20 * strain + random.normal(0, 6, n_rows)
    pumps["failed"] = np.where(strain + random.normal(0, 0.15, n_rows) > 1, "yes", "no")
    pumps.loc[random.uniform(size=n_rows) < 0.02, "load"] = np.nan
    pumps[:50_000].round(1).to_csv("pumps.csv", index=False)
    pumps[50_000:].round(1).to_csv("new-pumps.csv", index=False)


if __name__ == "__main__":
    tutorials = {
        "labelling": write_labelling_data,
        "camera": write_camera_data,
        "auditing": write_auditing_data,
        "cliques": write_cliques_data,
        "svm": write_svm_data,
    }
    if len(sys.argv) != 2 or sys.argv[1] not in tutorials:
        sys.exit(__doc__)
    tutorials[sys.argv[1]]()
