"""Estimate the mean features that the recipes subtract, and store them in the package.

    python scripts/estimate_means.py PHOTOS

Run it whenever a network or its preprocessing changes. Use everyday photos on which the product
is not evaluated; the stored means come from 71 images of COCO train2017.
"""

import argparse
from pathlib import Path

import numpy as np

from cliquekit.vision.features import networks, recipes
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.parts import Proposer, unit_rows
from cliquekit.vision.features.scheduling import Workplace
from cliquekit.vision.media import finding, identify


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    pictures = [identify(path) for path in finding.collect(parser.parse_args().photos)]
    extractor = Extractor([networks.dino(), networks.owl()], Cache(None), Workplace("auto"))
    extractor.extract(pictures, lambda done, total: print(f"{done}/{total}"))
    proposer = Proposer(networks.owl(), n_boxes=40, nms_iou=0.6)
    all_outputs = [extractor.outputs(picture) for picture in pictures]
    means = {
        name: np.concatenate(
            [unit_rows(embedder.embed(each, proposer.propose(each))) for each in all_outputs]
        ).mean(axis=0)
        for name, embedder in recipes.uncentred_embedders().items()
    }
    target = Path(recipes.__file__).with_name("means.npz")
    np.savez(target, **means)
    print(f"Wrote {target} from {len(pictures)} images")


if __name__ == "__main__":
    main()
