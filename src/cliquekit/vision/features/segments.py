"""Proposals without a detector: connected pieces of clusters of similar patches."""

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats

_CLUSTER_COUNTS = (2, 3, 4, 6, 9, 13)
_MIN_PATCHES = 4


def propose(patches: Floats) -> Arrays:
    """Rate each piece by how well its box splits the image in two, as Otsu's threshold does."""
    fill_of_box = {(0.0, 0.0, 1.0, 1.0): 1.0} | _pieces(patches)
    xyxy = np.array(list(fill_of_box), np.float32)
    area = boxes.areas(xyxy)
    departure = np.linalg.norm(boxes.box_means(patches, xyxy) - patches.mean(axis=(0, 1)), axis=1)
    separation = departure * np.sqrt(area / np.maximum(1 - area, 0.02))
    objectness = 2 * separation * np.array(list(fill_of_box.values()))
    return {"xyxy": xyxy, "objectness": np.minimum(objectness, 1).astype(np.float32)}


def _pieces(patches: Floats) -> dict[tuple[float, float, float, float], float]:
    """Map each piece's box to the share of it that the piece fills."""
    n_rows, n_columns, n_channels = patches.shape
    rows = patches.reshape(-1, n_channels)
    distances = np.sqrt(np.maximum(2 - 2 * rows @ rows.T, 0))  # the rows have unit length
    tree = hierarchy.linkage(squareform(distances, checks=False), "ward")
    pieces = {}
    for n_clusters in _CLUSTER_COUNTS:
        cluster_of = hierarchy.fcluster(tree, n_clusters, "maxclust").reshape(n_rows, n_columns)
        for cluster in np.unique(cluster_of):
            piece_of, _ = ndimage.label(cluster_of == cluster)
            for piece, (down, across) in enumerate(ndimage.find_objects(piece_of), start=1):
                is_inside = piece_of[down, across] == piece
                if is_inside.sum() >= _MIN_PATCHES:
                    left, right = across.start / n_columns, across.stop / n_columns
                    top, bottom = down.start / n_rows, down.stop / n_rows
                    pieces[left, top, right, bottom] = is_inside.mean()
    return pieces
