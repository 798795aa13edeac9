"""Choosing the images that decide what the objects are, by their pixels alone.

So names, order and file formats do not matter, and copies count once.
"""

from collections.abc import Sequence

import numpy as np

from cliquekit._io.hashing import value_hash
from cliquekit.vision.discovery.params import SampleParams
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.near_duplicates import are_near_duplicates, outlines_of

_N_TURNS = 10  # of a lot, over the usual range of the projections


def pool_of(refs: Sequence[ImageRef], params: SampleParams) -> list[ImageRef]:
    """Evenly spaced, since nothing is known of the pixels yet."""
    distinct = [*{ref.identity: ref for ref in refs}.values()]
    places = np.linspace(0, len(distinct) - 1, min(len(distinct), params.pool_size))
    return [distinct[place] for place in places.round().astype(int)]


def sample_of(
    pool: Sequence[ImageRef], extractor: Extractor, params: SampleParams
) -> list[ImageRef]:
    """The images must have their previews."""
    distinct = {}
    for ref in pool:
        preview = extractor.preview(ref)
        distinct[value_hash(preview["thumbnail"].tobytes())] = ref, preview["sketch"]
    if not distinct:
        return []
    refs, sketches = zip(*(distinct[key] for key in sorted(distinct)), strict=True)
    # Unlike a hash, a random projection hardly changes when a photo is compressed again.
    outlines = outlines_of(sketches)
    direction = np.random.RandomState(params.seed).normal(size=outlines.shape[1])
    projections = (outlines * direction).sum(axis=1)
    by_lot = np.argsort(_N_TURNS * projections % 1, kind="stable")
    # Near duplicates come last, so that a long burst cannot crowd out the other photos.
    n_earlier = np.tril(are_near_duplicates([sketches[n] for n in by_lot]), k=-1).sum(axis=1)
    chosen = by_lot[np.argsort(n_earlier, kind="stable")[: params.size]]
    return [refs[place] for place in sorted(chosen, key=lambda n: (projections[n], n))]
