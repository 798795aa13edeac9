"""Small objects, a fixed camera, bars and overlays, composed from held-out photos."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from cliquekit.demo.photos import paste_cutout
from cliquekit.vision.datasets.scoring.metrics import compute_corloc
from cliquekit.vision.labels.records import Box

import photo_collections
from common import print_header, print_row

SIZE = (1200, 900)
N_IMAGES = 8
OVERLAID = ("circuit_board", "bottle")
WORDS = ("we", "never", "saw", "that", "come", "here", "look", "again", "why", "now")


def compose(backgrounds, cutout, share, random):
    photos = []
    for background in backgrounds:
        pixels = np.asarray(ImageOps.fit(Image.open(background.path).convert("RGB"), SIZE))
        lit = pixels * random.uniform(0.9, 1.1) + random.normal(0, 3, pixels.shape)
        scene = Image.fromarray(lit.clip(0, 255).astype(np.uint8))
        width = round(share * SIZE[0] * random.uniform(0.9, 1.1))
        left, top = (int(random.uniform(0, side - 1.3 * width)) for side in SIZE)
        angle = random.uniform(-25, 25)
        truth = [Box(0, paste_cutout(scene, cutout, left, top, width, angle))] if share else []
        photos.append(photo_collections.Photo(scene, truth))
    return photos


def small_objects(collections, share):
    """A collection for each cut-out."""
    random, classes = np.random.default_rng(0), photo_collections.voc_classes(collections)
    for cutout in ("cup", "cat"):
        names = random.choice(classes, N_IMAGES, replace=False)
        yield compose([collections[n][random.integers(20)] for n in names], cutout, share, random)


def on_carriers(collections):
    """Each cut-out lies somewhere on a thing that is in every photo too."""
    random = np.random.default_rng(0)
    for cutout, carrier in (("cup", "sofa"), ("cat", "bus")):
        photos = []
        for photo in collections[carrier][:N_IMAGES]:
            scene = Image.open(photo.path).convert("RGB")
            x1, y1, x2, y2 = max((each.xyxy for each in photo.truth), key=lambda b: b[2] - b[0])
            width = round(0.2 * min(x2 - x1, y2 - y1))
            left, top = (
                int(random.uniform(a + width / 2, b - 2 * width)) for a, b in ((x1, x2), (y1, y2))
            )
            xyxy = paste_cutout(scene, cutout, left, top, width, random.uniform(-25, 25))
            photos.append(photo_collections.Photo(scene, [Box(0, xyxy)]))
        yield photos


def with_bars(image, random):
    across, down = (round(side * random.uniform(0.12, 0.2)) for side in image.size)
    corner = (across, 0) if image.width < 1.4 * image.height else (0, down)
    return ImageOps.expand(image, corner * 2), corner


def with_watermark(image, _):
    layer, unit = Image.new("RGBA", image.size), image.width / 100
    pen, bottom = ImageDraw.Draw(layer), 0.95 * image.height
    pen.ellipse((62 * unit, bottom - 10 * unit, 72 * unit, bottom), (230, 30, 30, 190))
    pen.text(
        (74 * unit, bottom - 5 * unit), "PixBank", "#ffffffc0", anchor="lm", font_size=6 * unit
    )
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB"), (0, 0)


def with_caption(image, random):
    words = " ".join(random.choice(WORDS, random.integers(3, 7))).capitalize()
    style = {"font_size": image.height / 14, "stroke_width": 2, "stroke_fill": "black"}
    place = image.width / 2, 0.92 * image.height
    ImageDraw.Draw(image).text(place, words, "yellow", anchor="mm", **style)
    return image, (0, 0)


def overlaid(photos, overlay):
    random, changed = np.random.default_rng(0), []
    for photo in photos[:N_IMAGES]:
        image, corner = overlay(Image.open(photo.path).convert("RGB"), random)
        truth = [Box(0, tuple(np.add(each.xyxy, corner * 2))) for each in photo.truth]
        changed.append(photo_collections.Photo(image, truth))
    return changed


def mean_corloc(collections):
    return np.mean([*map(photo_collections.corloc_with_runners_up, collections)], axis=0)


def main():
    collections, random = photo_collections.load("held-out"), np.random.default_rng(0)
    print_header("Scenes", "Width of the object", "CorLoc", "With the best runner-up")
    for share in (0.02, 0.04, 0.08):
        score = mean_corloc(small_objects(collections, share))
        print_row("Two objects, each among unrelated photos", f"{share:.0%}", *score)
    print_row("The same, each on a larger thing", "", *mean_corloc(on_carriers(collections)))
    print_row(
        "Two kinds, as they are", "", *mean_corloc(collections[n][:N_IMAGES] for n in OVERLAID)
    )
    for overlay in (with_bars, with_watermark, with_caption):
        score = mean_corloc(overlaid(collections[name], overlay) for name in OVERLAID)
        print_row(f"The same, {overlay.__name__.replace('_', ' ')}", "", *score)
    judged = []
    for name, cutout in (("sofa", "cat"), ("bus", "cup"), ("person", "cat")):
        view = collections[name][:1] * (N_IMAGES - 3)
        frames = compose(view, cutout, 0.15, random) + compose(view, cutout, 0, random)
        judged += photo_collections.judge(frames)
    print_row(
        "Three fixed cameras, with half of the frames empty", "15%", compute_corloc(judged), ""
    )
    n_right = sum(found[0].present == bool(truth) for found, truth in judged)
    print(f"Fixed cameras: 'present' is right in {n_right} of {len(judged)} frames")


if __name__ == "__main__":
    main()
