"""The whole `discover` command, first run and cached, beside the networks' bare forward passes."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial

from cliquekit.vision.features import networks
from cliquekit.vision.media import photos

import photo_collections
from common import print_header, print_row, timed

N_IMAGES = 200


def forward_seconds(paths):
    seconds = Counter()
    stages = {
        "DETR": networks.detector(networks.DETR),
        "DINOv2": networks.dino(),
        "OWL-ViT": networks.owl(),
    }
    for name, stage in stages.items():
        network = stage.load("cpu")
        network.forward(network.prepare(photos.decode(paths[0]))[None])  # warms up
        for path in paths:
            pixels = network.prepare(photos.decode(path))[None]
            seconds[name] += timed(network.forward, pixels)[1]
    return seconds


def command_seconds(paths, out, cache):
    command = [sys.executable, "-m", "cliquekit", "discover", *paths, "-o", out, "--device", "cpu"]
    run = partial(subprocess.run, check=True, capture_output=True)
    return timed(run, [*command, "--cache-dir", cache])[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache-dir", help="an empty folder in which to keep the features")
    options = parser.parse_args()
    collections = photo_collections.load("held-out")
    voc = (
        photo.path
        for name in photo_collections.voc_classes(collections)
        for photo in collections[name]
    )
    paths = list(dict.fromkeys(voc))[-N_IMAGES:]
    with tempfile.TemporaryDirectory() as scratch:
        # Every fourth image, half before and half after, so that a drifting machine evens out.
        sampled = forward_seconds(paths[0::8])
        first, cached = (
            command_seconds(paths, scratch, options.cache_dir or scratch) for _ in range(2)
        )
        sampled += forward_seconds(paths[4::8])
    bare = 4 * sampled.total()
    print_header(f"{len(paths)} images", "Seconds", "Ratio")
    for name, seconds in sampled.items():
        print_row(f"{name} forward passes", 4 * seconds, "")
    print_row("First run", first, f"{first / bare:.2f} of the forward passes")
    print_row("Cached run", cached, f"{cached / first:.1%} of the first run")


if __name__ == "__main__":
    main()
