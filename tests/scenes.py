"""Synthetic photos of coloured squares, and a recipe that sees them without any network."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from cliquekit.vision import discovery
from cliquekit.vision.arrays import normalise_rows
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.params import EmbeddingParams, ProposerParams
from cliquekit.vision.discovery.proposing.embedders import NearestRegion, PatchContrast
from cliquekit.vision.discovery.proposing.proposals import Proposer
from cliquekit.vision.discovery.recipes import Recipe
from cliquekit.vision.features.stages import Stage
from cliquekit.vision.learning import params, pipeline, stages
from cliquekit.vision.learning.compact import params as compact_params
from cliquekit.vision.learning.compact.clock import TrainingClock
from cliquekit.vision.learning.fitting import frozen
from cliquekit.vision.learning.model import Model
from cliquekit.vision.media.images import decode_all
from cliquekit.vision.review import tasks

SIZE = (160, 120)
PALETTE = {
    "grey": (128, 128, 128),
    "red": (255, 0, 0),
    "blue": (0, 0, 255),
    "green": (0, 255, 0),
    "yellow": (255, 255, 0),
    "cyan": (0, 255, 255),
    "magenta": (255, 0, 255),
    "black": (0, 0, 0),
    "white": (255, 255, 255),
}
SLOTS = [(x, y, x + 32, y + 32) for y in (16, 72) for x in (8, 64, 120)]


def photo(**slots_of_colour):
    """photo(red=0, blue=[1, 2]) draws a red square in slot 0, and blue ones in slots 1 and 2."""
    image = Image.new("RGB", SIZE, PALETTE["grey"])
    for colour, slots in slots_of_colour.items():
        for left, top, right, bottom in (SLOTS[slot % 6] for slot in np.atleast_1d(slots)):
            ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), PALETTE[colour])
    return image


RED_AND_BLUE = [photo(red=i, blue=i + 1, **({"green": i + 3} if i < 5 else {})) for i in range(6)]


def write_photos(folder, numbers=range(6)):
    """Photo i has the common red square in slot i, and a square of a colour of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        own = {list(PALETTE)[2 + number % 7]: number + 2}
        photo(red=number, **own).save(folder / f"{number}.png")
    return folder


def write_video(path, images, rate=5):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=rate, width=SIZE[0], height=SIZE[1])
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return path


def slots(image, number=0):
    """The slots of an object's boxes that are marked present."""
    centres = np.array(SLOTS).reshape(6, 2, 2).mean(axis=1)
    found = [
        np.reshape(box.xyxy, (2, 2)).mean(axis=0) for box in image.boxes_of(number) if box.present
    ]
    return [int(np.argmin(np.abs(centres - centre).sum(axis=1))) for centre in found]


def see_squares(image):
    distances = np.abs(np.asarray(image, int)[:, :, None] - list(PALETTE.values())).sum(axis=3)
    colour_of = distances.argmin(axis=2)
    one_hot = np.eye(len(PALETTE), dtype=np.float32)
    found = [((0, 0, *image.size), 0)]
    for colour in range(1, len(PALETTE)):
        for down, across in ndimage.find_objects(ndimage.label(colour_of == colour)[0]):
            if min(down.stop - down.start, across.stop - across.start) > 8:
                found.append(((across.start, down.start, across.stop, down.stop), colour))
    colours = np.array([colour for _, colour in found])
    return {
        "xyxy": (np.array([box for box, _ in found]) / (image.size * 2)).astype(np.float32),
        "objectness": (colours > 0).astype(np.float32),
        "embedding": one_hot[colours] * np.where(colours > 0, 1, 0)[:, None]
        + _noise(colour_of, colours),
        "patches": normalise_rows(one_hot[colour_of[4::8, 4::8]]),
    }


def _noise(colour_of, colours):
    """Unlike from image to image, so that the whole frame is not a common object."""
    rng = np.random.default_rng(np.flatnonzero(colour_of).sum() + colour_of.sum())
    return 0.01 * rng.normal(size=(len(colours), len(PALETTE))).astype(np.float32)


class SquareRecipe:
    """Keeps the images that its stage has seen. Two colours may be given similar embeddings."""

    def __init__(self, look_alikes=("red", "red")):
        self.seen, self._mixing = [], np.eye(len(PALETTE), dtype=np.float32)
        one, other = map(list(PALETTE).index, look_alikes)
        if one != other:
            self._mixing[other, [one, other]] = 0.92, 0.39
        stage = Stage("squares" if one == other else f"squares {look_alikes}", self._load)
        self.recipe = self.with_stage(stage)

    def with_stage(self, stage):
        embedders = ((NearestRegion(stage), 0.9), (PatchContrast(stage, EmbeddingParams()), 0.1))
        proposers = (Proposer(stage, ProposerParams(objectness_weight=0.3)),)
        return Recipe("squares", proposers, embedders, patch_stage=stage)

    def _load(self, device):
        return self.run

    def run(self, images, earlier):
        self.seen.extend(images)
        found = [see_squares(image) for image in images]
        return [e | {key: e[key] @ self._mixing for key in ("embedding", "patches")} for e in found]


class ColourFinder:
    """Stands in for the editor's search for similar objects: those of the examples' colours."""

    def extract_features(self, image):
        return see_squares(image)

    def find(self, squares, examples):
        found = Detections(squares["xyxy"][1:], 0.9, squares["embedding"][1:].argmax(axis=1))
        is_example = found.iou(Detections(examples[0])).max(axis=1, initial=0) > 0.5
        return found[np.isin(found.classes, found.classes[is_example]) & ~is_example]


class SteppingClock(TrainingClock):
    """Its time passes only in training steps, so that tests end alike on every machine."""

    N_STEPS, seconds = 12, 0.0

    def set_seconds(self, seconds):
        self.seconds = seconds

    def report_progress(self, *counts):
        self.seconds += 0 if counts else self.limit / self.N_STEPS
        super().report_progress()


def learn_quickly(monkeypatch):
    """Squares need few views and few boxes, and small images."""
    quick = replace(
        params.DEFAULT,
        scale=replace(
            params.DEFAULT.scale, object_pixels=32, long_sides=(160, 320), patch_counts=(10, 14)
        ),
        views=replace(params.DEFAULT.views, n_patches=1500, max_unlabelled=2),
        head=replace(
            params.DEFAULT.head, n_boxes=900, n_centres=400, n_edge_centres=150, n_anchors=6
        ),
    )
    monkeypatch.setattr(params, "DEFAULT", quick)
    usual = compact_params.DEFAULT
    crops = replace(usual.crops, long_sides=(160, 160), sides=(96, 96), batch_pixels=6 * 96**2)
    monkeypatch.setattr(compact_params, "DEFAULT", replace(usual, crops=crops))
    monkeypatch.setattr(pipeline, "TrainingClock", SteppingClock)


def learn_colours(monkeypatch):
    """Replace the networks of `learn` and `detect`. A class is then the colours of its boxes."""

    def run_backbone(images, _):
        return [{"networks": np.array("[]")} for _ in images]

    def fit_head(training, *_):
        votes = np.zeros((len(PALETTE), len(training.learnt)), np.float32)
        for image in training.images:
            [pixels], objects = decode_all([image.ref]), image.objects[image.objects.present]
            for xyxy, number in zip(objects.xyxy, objects.classes, strict=True):
                colour = pixels.getpixel((*map(int, (xyxy[:2] + xyxy[2:]) / 2 * pixels.size),))
                votes[np.abs(np.subtract([*PALETTE.values()], colour)).sum(1).argmin(), number] += 1
        return {"class_duals": votes, "scenes": np.zeros((1, 2), np.float32)}, []

    def find_colours(votes, image):
        squares = see_squares(image)
        own = votes[squares["embedding"].argmax(axis=1)] * squares["objectness"][:, None]
        is_known = own.any(axis=1)
        return {
            "xyxy": squares["xyxy"][is_known],
            "scores": np.full(is_known.sum(), 0.9, np.float32),
            "classes": own.argmax(axis=1)[is_known],
            "unsure_features": np.ones(2, np.float32),
        }

    def load_network(model, *_):
        votes = model.weights["class_duals"]
        return SimpleNamespace(detect=partial(find_colours, votes))

    learn_quickly(monkeypatch)
    monkeypatch.setattr(stages, "BACKBONE", ("colours",))  # to keep its cache entries apart
    monkeypatch.setattr(stages, "_load_backbone", lambda *_: run_backbone)
    monkeypatch.setattr(frozen, "_fit_head", fit_head)
    monkeypatch.setattr(Model, "load_network", load_network)


def on_squares(task, *arguments):
    """Run one of the editor's jobs, in its own process, with the stand-ins of this file."""
    learn_quickly(pytest.MonkeyPatch())
    discover, squares = discovery.discover, {"recipe": SquareRecipe().recipe}
    discovery.discover = lambda *images, **options: discover(*images, **options | squares)
    return getattr(tasks, task)(*arguments)
