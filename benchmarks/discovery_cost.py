"""The whole `discover` command on 200 photos: a first run, and a cached one."""

import subprocess
import sys
import tempfile
from functools import partial

from discovery_sample import photos_showing

from cliquekit import vision
from cliquekit.vision.datasets.scoring.metrics import compute_corloc

from common import print_header, print_row, timed

N_IMAGES = 200

if __name__ == "__main__":
    photos = photos_showing("person")[:N_IMAGES]
    print_header("Options", "First run, s", "Cached run, s", "CorLoc")
    for options in ([], ["--no-all-instances"]):
        with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "cliquekit", "discover", *(p.path for p in photos)]
            command += ["-o", out, "--device", "cpu", "--cache-dir", cache, *options]
            run = partial(subprocess.run, command, check=True, capture_output=True)
            seconds = [timed(run)[1] for _ in range(2)]
            pairs = zip(vision.load(out), photos, strict=True)
            score = compute_corloc([(image.boxes, photo.truth) for image, photo in pairs])
        print_row(" ".join(options) or "Default", *seconds, score)
