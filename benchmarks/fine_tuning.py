"""What a user would do instead of `learn`: fine-tune a small pretrained detector on the images.

It gets the processor time that `learn` takes, and ten times that, both on one thread, and then the
cut that suits the test best.
"""

import argparse
import tempfile
import time
from functools import partial

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps
from torchvision.ops import box_convert, nms
from transformers import AutoModelForObjectDetection

from cliquekit.vision import Discovery
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import LabelledImage, to_boxes
from cliquekit.vision.models import tensors

from labelled_collections import Labelled, collection_names, remembered
from learning import print_table

PEER = "facebook/detr-resnet-50"
LONG_SIDE, STRIDE, LEARNING_RATE = 640, 32, 1e-4
TIME_FACTORS = (1, 10)


def as_input(image, zoom=1):
    return tensors.to_input_tensor(
        image, tensors.compute_scaled_size(image, LONG_SIDE * zoom, STRIDE)
    )[None]


def example(path, rows, names, random):
    image = Image.open(path).convert("RGB")
    xyxy = torch.tensor([row[:4] for row in rows]).reshape(-1, 4) / torch.tensor(image.size * 2)
    boxes = box_convert(xyxy.float(), "xyxy", "cxcywh")
    if random.random() < 0.5:
        image, boxes[:, 0] = ImageOps.mirror(image), 1 - boxes[:, 0]
    image = ImageEnhance.Brightness(image).enhance(random.uniform(0.8, 1.25))
    classes = torch.tensor([names.index(str(row[4])) for row in rows], dtype=torch.int64)
    return as_input(image, random.uniform(0.7, 1.1)), {"class_labels": classes, "boxes": boxes}


@torch.no_grad()
def detected(model, path):
    image = Image.open(path).convert("RGB")
    output = model(pixel_values=as_input(image))
    scores, classes = output.logits[0].softmax(dim=1)[:, :-1].max(dim=1)
    xyxy = box_convert(output.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1)
    kept = nms(xyxy, scores, 0.5)  # so little training leaves duplicates
    labels = LabelledImage(path.name, None, *image.size, [])
    labels.boxes = to_boxes(Detections(xyxy[kept], scores[kept], classes[kept]), labels)
    return labels


def learnt(collection, files):
    """The F1 of `learn`, and its processor time."""
    with tempfile.TemporaryDirectory() as cache:
        started = time.process_time()
        detector = collection.learn(files, cache_dir=cache, n_jobs=1)
        seconds = time.process_time() - started
    return collection.figures(detector.detect(collection.paths(collection.test)))["f1"], seconds


def fine_tuned(name):
    collection, random = Labelled(name), np.random.default_rng(0)
    files = collection.pool[:5]
    names = sorted({str(row[4]) for file in files for row in collection.truth[file]})
    own_f1, seconds = learnt(collection, files)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = AutoModelForObjectDetection.from_pretrained(
        PEER, num_labels=len(names), ignore_mismatched_sizes=True
    )
    model.model.backbone.requires_grad_(False)  # so that more steps fit in the time
    # The new classifier starts from nothing, so it learns faster.
    fresh = [p for key, p in model.named_parameters() if "class_labels" in key]
    rest = [p for key, p in model.named_parameters() if "class_labels" not in key]
    groups = [{"params": fresh, "lr": 10 * LEARNING_RATE}, {"params": rest}]
    optimiser, spent, f1s = torch.optim.AdamW(groups, LEARNING_RATE), 0, [own_f1]
    for factor in TIME_FACTORS:
        model.train()
        while spent < factor * seconds:
            started, file = time.process_time(), random.choice(files)
            pixels, labels = example(
                *collection.paths([file]), collection.truth[file], names, random
            )
            model(pixel_values=pixels, labels=[labels]).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            optimiser.step()
            optimiser.zero_grad()
            spent += time.process_time() - started
        images = [detected(model.eval(), path) for path in collection.paths(collection.test)]
        f1s.append(collection.best_f1(Discovery(collection.folder / "images", names, {}, images)))
    return f1s


def row_of(name):
    return remembered(f"{name} fine-tuned", partial(fine_tuned, name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", metavar="NAME", help="all by default")
    titles = ("F1 of learn", "Fine-tuned as long", "Ten times as long")
    print_table(titles, parser.parse_args().collections or collection_names(), row_of)
