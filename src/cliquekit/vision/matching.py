"""From every image's candidates to one box each: the graph, its clique, and the scores."""

import numpy as np

from cliquekit.graph import Graph
from cliquekit.solvers import Interrupted, solve
from cliquekit.vision.parts import Candidates
from cliquekit.vision.result import Box

# An image seems to lack the object if it scores under this share of the upper quartile.
_PRESENCE_SHARE = 0.6


def common_boxes(images: list[Candidates], objectness_weight: float, seed: int) -> list[Box]:
    """Pick one box in each image. Its score is its mean cosine to the boxes of the other images."""
    features = np.concatenate([image.features for image in images])
    image_of_row = np.repeat(np.arange(len(images)), [len(image.xyxy) for image in images])
    # Each box has an edge to every other image, so its own weight must grow in step.
    weight_scale = objectness_weight * (len(images) - 1)
    node_weight = weight_scale * np.concatenate([image.objectness for image in images])
    graph = Graph.from_features(features, image_of_row, node_weight)
    try:
        # With no time limit, the boxes do not depend on the machine's speed.
        clique = np.array(solve(graph, time_limit=None, seed=seed).nodes, np.int64)
    except Interrupted as interruption:
        raise KeyboardInterrupt from interruption  # its result is rows, of no use to the caller

    # A clique leaves out images that would lower its weight; they still get their best box.
    share_of_image = np.zeros((len(images), features.shape[1]), np.float32)
    share_of_image[image_of_row[clique]] = features[clique]
    others = share_of_image.sum(axis=0) - share_of_image
    rows = [
        int(np.argmax(image.features @ rest + weight_scale * image.objectness))
        for image, rest in zip(images, others, strict=True)
    ]
    chosen = np.stack([image.features[row] for image, row in zip(images, rows, strict=True)])
    scores = (chosen @ chosen.sum(axis=0) - 1) / (len(images) - 1)
    threshold = _PRESENCE_SHARE * np.quantile(scores, 0.75)
    return [
        Box(
            0,
            tuple(round(x, 1) for x in image.xyxy[row].tolist()),
            round(score, 4),
            bool(score >= threshold),
        )
        for image, row, score in zip(images, rows, scores.tolist(), strict=True)
    ]
