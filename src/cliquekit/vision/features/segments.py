"""Propose boxes without a detector, around connected regions of similar patches."""

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats

_CLUSTER_COUNTS = (2, 3, 4, 6, 9, 13)
_MIN_PATCHES = 4


def propose_boxes(patches: Floats) -> Arrays:
    """Propose a box around each region of similar patches, and return "xyxy" and "objectness".

    A box scores higher the better it splits the image's patches into two unlike groups, as in
    Otsu's threshold, and the more its region fills it.
    """
    fill_of_box = {(0.0, 0.0, 1.0, 1.0): 1.0} | _find_regions(patches)
    xyxy = np.array(list(fill_of_box), np.float32)
    area = boxes.measure_areas(xyxy)
    distance_from_mean = np.linalg.norm(
        boxes.average_in_boxes(patches, xyxy) - patches.mean(axis=(0, 1)), axis=1
    )
    separation = distance_from_mean * np.sqrt(area / np.maximum(1 - area, 0.02))
    objectness = 2 * separation * np.array(list(fill_of_box.values()))
    return {"xyxy": xyxy, "objectness": np.minimum(objectness, 1).astype(np.float32)}


def _find_regions(patches: Floats) -> dict[tuple[float, float, float, float], float]:
    """Cluster the patches at several levels, and find the connected regions of each cluster.

    Return each region's box, mapped to the share of it that the region fills.
    """
    n_rows, n_columns, n_channels = patches.shape
    rows = patches.reshape(-1, n_channels)
    distances = np.sqrt(np.maximum(2 - 2 * rows @ rows.T, 0))  # the rows have unit length
    tree = hierarchy.linkage(squareform(distances, checks=False), "ward")
    fill_of_box = {}
    for n_clusters in _CLUSTER_COUNTS:
        cluster_map = hierarchy.fcluster(tree, n_clusters, "maxclust").reshape(n_rows, n_columns)
        for cluster in np.unique(cluster_map):
            region_map, _ = ndimage.label(cluster_map == cluster)
            for region, (down, across) in enumerate(ndimage.find_objects(region_map), start=1):
                is_inside = region_map[down, across] == region
                if is_inside.sum() >= _MIN_PATCHES:
                    left, right = across.start / n_columns, across.stop / n_columns
                    top, bottom = down.start / n_rows, down.stop / n_rows
                    fill_of_box[left, top, right, bottom] = is_inside.mean()
    return fill_of_box
