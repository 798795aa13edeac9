"""AP50:95 from ten boxes of each class, beside DINOv2 prototypes over SAM's masks.

Both get the same boxes, and neither is told what else the images show. The baseline follows
Espinosa, Yang, Ericsson, McDonagh and Crowley, "No Time to Train!". For speed, SAM is prompted
where the patches look most like a prototype, and not on a grid.
"""

import warnings
from collections import defaultdict
from functools import cache, partial

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from torchvision.ops import masks_to_boxes, nms
from transformers import AutoModel, Sam2Model

from cliquekit import vision
from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.features import networks
from cliquekit.vision.labels.records import Box, LabelledImage, to_boxes
from cliquekit.vision.models import hardware, hub, tensors

from labelled_collections import Labelled, remembered, run_sections
from learning import print_table

N_BOXES, N_PATCHES, N_POINTS, SAM_SIDE = 10, 46, 48, 1024


def draw_boxes(collection):
    """Return a result in which a person has drawn ten random boxes of each class, in the pool."""
    random, rows_of_class = np.random.default_rng(0), defaultdict(list)
    for file in collection.pool:
        for *xyxy, name in collection.truth[file]:
            rows_of_class[str(name)].append((file, tuple(xyxy)))
    names, drawn = sorted(rows_of_class), defaultdict(list)
    for number, name in enumerate(names):
        for row in random.permutation(len(rows_of_class[name]))[:N_BOXES]:
            file, xyxy = rows_of_class[name][row]
            drawn[file].append(Box(number, xyxy, checked=True, author="person"))
    root = collection.folder / "images"
    images = [LabelledImage(f, None, *Image.open(root / f).size, own) for f, own in drawn.items()]
    return vision.Discovery(root, names, images=images)


@cache
def load_networks():
    pairs = ((AutoModel, networks.DINO), (Sam2Model, networks.SAM))
    return [hub.prepare_for_inference(hub.load_network(kind, name), "cpu") for kind, name in pairs]


def describe_patches(image):
    """Return (rows, columns, channels) unit vectors."""
    width, height = tensors.compute_scaled_size(image, 14 * N_PATCHES, 14)
    hidden = load_networks()[0](
        tensors.to_input_tensor(image, (width, height))[None]
    ).last_hidden_state
    return functional.normalize(hidden[0, 1:]).reshape(height // 14, width // 14, -1)


def make_prototypes(labels):
    sums = defaultdict(int)
    for image in labels.images:
        patches = describe_patches(Image.open(labels.root / image.path).convert("RGB")).numpy()
        xyxy = boxes.from_pixels([box.xyxy for box in image.boxes], *image.size)
        for box, mean in zip(image.boxes, boxes.average_in_boxes(patches, xyxy), strict=True):
            sums[box.object] += functional.normalize(torch.tensor(mean), dim=0)
    return functional.normalize(torch.stack([sums[n] for n in range(len(labels.names))]))


def match_masks(path, prototypes):
    image, sam = Image.open(path).convert("RGB"), load_networks()[1]
    patches = describe_patches(image)
    n_rows, n_columns, _ = patches.shape
    likeness = (patches @ prototypes.T).amax(dim=2)[None]
    is_peak = likeness == functional.max_pool2d(likeness, 3, 1, 1)
    best = (likeness + is_peak).flatten().topk(min(N_POINTS, n_rows * n_columns)).indices
    points = torch.stack([(best % n_columns + 0.5) / n_columns, (best // n_columns + 0.5) / n_rows])
    pixels = tensors.to_input_tensor(image, (SAM_SIDE, SAM_SIDE))[None]
    with torch.autocast("cpu", torch.bfloat16, hardware.has_bfloat16(pixels.device)):
        found = sam(pixels, input_points=SAM_SIDE * points.T[None, :, None], multimask_output=True)
    masks, quality = found.pred_masks[0].flatten(0, 1) > 0, found.iou_scores.flatten().float()
    is_filled = masks.flatten(1).any(dim=1)
    masks, quality = masks[is_filled], quality[is_filled]

    shares = functional.adaptive_avg_pool2d(masks.float(), (n_rows, n_columns)).flatten(1)
    scores, classes = (functional.normalize(shares @ patches.flatten(0, 1)) @ prototypes.T).max(1)
    xyxy = (masks_to_boxes(masks) + torch.tensor([0, 0, 1, 1])) / masks.shape[1]
    kept = nms(xyxy, scores := scores * quality**0.25, 0.5)
    labelled = LabelledImage(path.name, None, *image.size, [])
    labelled.boxes = to_boxes(Detections(xyxy[kept], scores[kept], classes[kept]), labelled)
    return labelled


def learn(collection):
    with warnings.catch_warnings(action="ignore"):
        detector = vision.learn(draw_boxes(collection))
    return collection.figures(detector.detect(collection.paths(collection.test)))["ap50_95"]


def match(collection):
    prototypes = make_prototypes(labels := draw_boxes(collection))
    images = [match_masks(path, prototypes) for path in collection.paths(collection.test)]
    return collection.figures(vision.Discovery(labels.root, labels.names, {}, images))["ap50_95"]


def compare(names):
    def row_of(name):
        methods = (learn, match)
        return [
            remembered(f"{name} {m.__name__} 10 boxes", partial(m, Labelled(name))) for m in methods
        ]

    print_table(("learn", "DINOv2 prototypes over SAM's masks"), names, row_of)


if __name__ == "__main__":
    run_sections(__doc__, compare)
