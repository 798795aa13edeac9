"""The whole `discover` command on 200 photos, beside another version's.

python discovery_cost.py CHECKOUT      a clone of that version, such as the last release
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from discovery_sample import photos_showing

from cliquekit import vision
from cliquekit.vision.datasets.metrics import corloc

from common import print_header, print_row, timed

N_IMAGES = 200


def figures_of(checkout, photos, cache):
    """The seconds of a first run and of a cached one, and the CorLoc."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "cliquekit", "discover", *(p.path for p in photos)]
        command += ["-o", out, "--device", "cpu", "--cache-dir", cache]
        environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
        run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        seconds, pairs = (
            [timed(run)[1] for _ in range(2)],
            zip(vision.load(out), photos, strict=True),
        )
    return *seconds, corloc([(image.boxes, photo.truth) for image, photo in pairs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--cache-dir", type=Path, help="an empty folder in which to keep features")
    options, photos = parser.parse_args(), photos_showing("person")[:N_IMAGES]
    print_header("Version", "First run, s", "Cached run, s", "CorLoc")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for title, checkout in (("This", Path(__file__).parents[1]), ("Other", options.checkout)):
            rows.append(figures_of(checkout, photos, Path(options.cache_dir or scratch, title)))
            print_row(title, *rows[-1])
    print(f"\nThe first run is {rows[1][0] / rows[0][0]:.2f} times as fast.")
