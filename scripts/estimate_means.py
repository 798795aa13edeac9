"""Estimate the mean features that the default recipe subtracts, and store them in the package.

    python scripts/estimate_means.py PHOTOS

Run it whenever a network or its preprocessing changes. Use everyday photos on which the product
is not evaluated; the stored means come from 71 images of COCO train2017.
"""

import argparse
from pathlib import Path

import numpy as np

from cliquekit.vision import media, recipes
from cliquekit.vision.parts import unit_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    sources = media.collect(parser.parse_args().photos)
    proposer, embedders = recipes.default_networks("auto")
    rows = {name: [] for name in embedders}
    for image in map(media.decode, sources):
        xyxy = proposer.propose(image).xyxy
        for name, embedder in embedders.items():
            rows[name].extend(unit_rows(embedder.embed(image, xyxy)))
    target = Path(recipes.__file__).with_name("means.npz")
    np.savez(target, **{name: np.mean(each, axis=0) for name, each in rows.items()})
    print(f"Wrote {target} from {len(sources)} images")


if __name__ == "__main__":
    main()
