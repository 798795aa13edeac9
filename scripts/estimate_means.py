"""Estimate the mean features that the recipes subtract, and store them in the package.

    python scripts/estimate_means.py PHOTOS

Run it whenever a network or its preprocessing changes. Use everyday photos on which the product
is not evaluated; the stored means come from 71 images of COCO train2017.
"""

import argparse
from pathlib import Path

import numpy as np

from cliquekit.vision.arrays import normalise_rows
from cliquekit.vision.discovery import recipes
from cliquekit.vision.discovery.params import ProposerParams
from cliquekit.vision.discovery.proposing.proposals import Proposer
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import make_image_ref


def main():
    """Average each embedder's features over the photos' proposals, and write means.npz."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    refs = [
        make_image_ref(path) for path in file_search.collect_sources(parser.parse_args().photos)
    ]
    extractor = Extractor(
        [networks.make_dino_stage(), networks.make_owl_stage()], Cache(None), Resources("auto")
    )
    extractor.extract(refs, lambda done, total: print(f"{done}/{total}"))
    proposer = Proposer(networks.make_owl_stage(), ProposerParams(n_boxes=40, nms_iou=0.6))
    all_outputs = [extractor.load_outputs(ref) for ref in refs]
    means = {
        name: np.concatenate(
            [
                normalise_rows(embedder.compute_features(outputs, proposer.propose(outputs).xyxy))
                for outputs in all_outputs
            ]
        ).mean(axis=0)
        for name, embedder in recipes.make_uncentred_embedders().items()
    }
    target = Path(recipes.__file__).with_name("means.npz")
    np.savez(target, **means)
    print(f"Wrote {target} from {len(refs)} images")


if __name__ == "__main__":
    main()
