"""Choose the sample, the images that decide what the objects are, by their pixels alone.

So names, order and file formats do not matter, and copies count once.
"""

from collections.abc import Sequence

import numpy as np

from cliquekit._io.hashing import hash_values
from cliquekit.vision.discovery.params import SampleParams
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.near_duplicates import are_near_duplicates, vectorise_sketches

# The projections are multiplied by this and taken modulo 1, which shuffles the images.
_N_TURNS = 10


def choose_pool(refs: Sequence[ImageRef], params: SampleParams) -> list[ImageRef]:
    """Return up to `pool_size` distinct images from which to choose the sample.

    They are evenly spaced in the list, since nothing is known of their pixels yet.
    """
    distinct_refs = [*{ref.identity: ref for ref in refs}.values()]
    indices = np.linspace(0, len(distinct_refs) - 1, min(len(distinct_refs), params.pool_size))
    return [distinct_refs[index] for index in indices.round().astype(int)]


def choose_sample(
    pool: Sequence[ImageRef], extractor: Extractor, params: SampleParams
) -> list[ImageRef]:
    """Choose up to `params.size` images of the pool, pseudo-randomly by their pixels.

    Near duplicates are taken last. The extractor must have made the images' previews.
    """
    by_thumbnail = {}
    for ref in pool:
        preview = extractor.load_preview(ref)
        by_thumbnail[hash_values(preview["thumbnail"].tobytes())] = ref, preview["sketch"]
    if not by_thumbnail:
        return []
    refs, sketches = zip(*(by_thumbnail[key] for key in sorted(by_thumbnail)), strict=True)
    # Unlike a hash, a random projection hardly changes when a photo is compressed again.
    vectors = vectorise_sketches(sketches)
    direction = np.random.RandomState(params.seed).normal(size=vectors.shape[1])
    projections = (vectors * direction).sum(axis=1)
    shuffled_order = np.argsort(_N_TURNS * projections % 1, kind="stable")
    # Near duplicates come last, so that a long burst cannot crowd out the other photos.
    n_earlier = np.tril(are_near_duplicates([sketches[n] for n in shuffled_order]), k=-1).sum(
        axis=1
    )
    sample_indices = shuffled_order[np.argsort(n_earlier, kind="stable")[: params.size]]
    return [refs[index] for index in sorted(sample_indices, key=lambda n: (projections[n], n))]
