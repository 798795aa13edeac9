"""The whole `discover` command after the networks, on 10,000 and on 100,000 images.

python discovery_scale.py FOLDER      FOLDER takes 18 GB of features and results

The features are those of the paper's recipe, in its cache format: 20 proposals x 2,048 numbers
an image.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from cliquekit import vision
from cliquekit.vision.discovery.recipes import build_recipe
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PICTURE, PREVIEW
from cliquekit.vision.media.images import make_image_ref
from cliquekit.vision.media.photos import make_thumbnail

from common import print_header, print_row, timed

SIZES = (10_000, 100_000)
BATCH, SIZE = 1000, (500, 400)
CELLS = np.array([(x, y, x + 1, y + 1) for y in range(4) for x in range(5)]) / [5, 4, 5, 4]


def write_batch(folder, batch):
    """In image n, the common object fills cell n mod 20. A photo's file is only hashed."""
    photos, cache = folder / "photos" / f"{batch:03}", Cache(folder / "cache")
    if (photos / "done").exists():
        return
    photos.mkdir(parents=True, exist_ok=True)
    rng, (_, detector, crops) = np.random.default_rng(batch), build_recipe("paper").stages
    common = np.random.default_rng(0).normal(size=2048)
    others = rng.normal(size=(2000, 2048)).astype(np.float16)
    with Image.open(Path(__file__).parents[1] / "docs/demo.jpg") as demo:
        jpeg = np.frombuffer(make_thumbnail(demo.crop((0, 0, *SIZE))), np.uint8)
    for number in range(batch * BATCH, (batch + 1) * BATCH):
        (path := photos / f"{number}.jpg").write_text(str(number))
        embedding, xyxy = others[rng.integers(2000, size=20)], CELLS.astype(np.float32)
        embedding[number % 20] += common
        sketch = rng.integers(256, size=(64, 64), dtype=np.uint8)
        objectness, entropy = rng.random((2, 20), np.float32)
        ref = make_image_ref(path)
        for stage, arrays in {
            PREVIEW: {
                "size": np.array(SIZE),
                "thumbnail": np.append(jpeg, sketch[0]),
                "sketch": sketch,
            },
            PICTURE: {
                "xyxy": np.array((0, 0, *SIZE)),
                "has_bars": np.array(False),
                "sketch": sketch,
            },
            detector: {"xyxy": xyxy, "objectness": objectness, "entropy": entropy},
            crops: {"xyxy": xyxy, "embedding": embedding},
        }.items():
            cache.put(stage.make_cache_key(ref), arrays)
    (photos / "done").touch()


def peak_bytes_of_run(folder, n_images, out):
    photos = sorted((folder / "photos").iterdir())[: n_images // BATCH]
    options = ["--recipe", "paper", "--cache-dir", folder / "cache", "-o", out]
    command = [sys.executable, "-m", "cliquekit", "discover", *photos, *options]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    assert status == 0
    return 1024 * usage.ru_maxrss


def share_right(out):
    images = vision.load(out).images
    truth = CELLS[[int(Path(image.path).stem) % 20 for image in images]] * (SIZE * 2)
    return np.isclose([image.boxes[0].xyxy for image in images], truth).all(axis=1).mean()


if __name__ == "__main__":
    [folder] = map(Path, sys.argv[1:])
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_batch, folder), range(max(SIZES) // BATCH)))
    print_header("Images", "Seconds", "Peak GB", "Right boxes, %", "report.html, MB")
    peak_bytes_of_run(folder, BATCH, folder / "out-warm-up")  # compiles
    for n_images in SIZES:
        out = folder / f"out-{n_images}"
        shutil.rmtree(out, ignore_errors=True)
        peak, seconds = timed(peak_bytes_of_run, folder, n_images, out)
        megabytes = (out / "report.html").stat().st_size / 1e6
        print_row(f"{n_images:,}", seconds, f"{peak / 1e9:.2f}", 100 * share_right(out), megabytes)
