"""Small objects and a fixed camera: the demo's cut-outs, pasted onto held-out VOC photos."""

import runpy
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cliquekit.vision.datasets.metrics import corloc
from cliquekit.vision.datasets.records import Label

import photo_collections
from common import print_header, print_row

paste = runpy.run_path(Path(__file__).parents[1] / "examples/demo_photos.py")["paste"]
SIZE = (1200, 900)
N_IMAGES = 8


def compose(backgrounds, cutout, share, random):
    photos = []
    for background in backgrounds:
        pixels = np.asarray(ImageOps.fit(Image.open(background.path).convert("RGB"), SIZE))
        lit = pixels * random.uniform(0.9, 1.1) + random.normal(0, 3, pixels.shape)
        scene = Image.fromarray(lit.clip(0, 255).astype(np.uint8))
        width = round(share * SIZE[0] * random.uniform(0.9, 1.1))
        left, top = (int(random.uniform(0, side - 1.3 * width)) for side in SIZE)
        angle = random.uniform(-25, 25)
        truth = [Label(cutout, paste(scene, cutout, left, top, width, angle))] if share else []
        photos.append(photo_collections.Photo(scene, truth))
    return photos


def main():
    collections, random = photo_collections.load("held-out"), np.random.default_rng(0)
    classes = photo_collections.voc_classes(collections)
    print_header("Scenes", "Width of the object", "CorLoc")
    for share in (0.02, 0.04, 0.08):
        scores = []
        for cutout in ("cup", "cat"):
            names = random.choice(classes, N_IMAGES, replace=False)
            backgrounds = [collections[name][random.integers(20)] for name in names]
            scores.append(
                corloc(photo_collections.judge(compose(backgrounds, cutout, share, random)))
            )
        print_row("Two objects, each among unrelated photos", f"{share:.0%}", np.mean(scores))
    judged = []
    for name, cutout in (("sofa", "cat"), ("bus", "cup"), ("person", "cat")):
        view = collections[name][:1] * (N_IMAGES - 3)
        frames = compose(view, cutout, 0.15, random) + compose(view, cutout, 0, random)
        judged += photo_collections.judge(frames)
    print_row("Three fixed cameras, with half of the frames empty", "15%", corloc(judged))
    n_right = sum(found[0].present == bool(truth) for found, truth in judged)
    print(f"Fixed cameras: 'present' is right in {n_right} of {len(judged)} frames")


if __name__ == "__main__":
    main()
