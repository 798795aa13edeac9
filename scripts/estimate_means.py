"""Estimate the mean features that the recipes subtract, and store them in the package.

    python scripts/estimate_means.py PHOTOS

Run it whenever a network or its preprocessing changes. Use everyday photos on which the product
is not evaluated; the stored means come from 71 images of COCO train2017.
"""

import argparse
from pathlib import Path

import numpy as np

from cliquekit.vision.arrays import unit_rows
from cliquekit.vision.discovery import recipes
from cliquekit.vision.discovery.params import ProposerParams
from cliquekit.vision.discovery.proposing.proposals import Proposer
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import identify


def main():
    """Average each embedder's features over the photos' proposals, and write means.npz."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    refs = [identify(path) for path in file_search.collect(parser.parse_args().photos)]
    extractor = Extractor([networks.dino(), networks.owl()], Cache(None), Resources("auto"))
    extractor.extract(refs, lambda done, total: print(f"{done}/{total}"))
    proposer = Proposer(networks.owl(), ProposerParams(n_boxes=40, nms_iou=0.6))
    all_outputs = [extractor.outputs(ref) for ref in refs]
    means = {
        name: np.concatenate(
            [
                unit_rows(embedder.features(outputs, proposer.propose(outputs).xyxy))
                for outputs in all_outputs
            ]
        ).mean(axis=0)
        for name, embedder in recipes.uncentred_embedders().items()
    }
    target = Path(recipes.__file__).with_name("means.npz")
    np.savez(target, **means)
    print(f"Wrote {target} from {len(refs)} images")


if __name__ == "__main__":
    main()
