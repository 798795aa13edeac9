"""Tell a data set's images that nobody has labelled from those that show only background."""

import logging
import warnings
from collections.abc import Sequence

from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.params import UnlabelledParams
from cliquekit.vision.learning.stages import list_detection_stages
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)


def find_unlabelled(
    refs: Sequence[ImageRef],
    model: Model,
    extractor: Extractor,
    params: UnlabelledParams,
    callback: Callback | None,
) -> set[ImageRef]:
    """Return those of the images with no box in which `model` finds objects, and warn of them.

    The model must have been fitted without any of these images. Otherwise it would have learnt
    their objects as background.
    """
    logger.info(
        "Looking for objects in the %d images that have no box.", len({ref.whole for ref in refs})
    )
    extractor = extractor.with_stages([stage := list_detection_stages(model, None)[0]])

    def score_best_boxes(image_refs: Sequence[ImageRef]) -> dict[ImageRef, float]:
        """Run the detector on these images, and return the highest score in each."""
        extractor.extract(image_refs, callback)
        outputs = {ref: extractor.load_outputs(ref)[stage] for ref in image_refs}
        return {ref: float(output["scores"].max(initial=0)) for ref, output in outputs.items()}

    scores = score_best_boxes(refs[:: -(-len(refs) // params.n_probes)])
    n_clear = sum(score >= params.clear_score for score in scores.values())
    if n_clear > len(scores) / 2:
        # Most probes show objects, so the labelling was left unfinished. Then only the probes that
        # look empty count as background.
        unlabelled = {ref for ref in refs if scores.get(ref, 1) >= min(model.header.cuts)}
    else:
        scores |= score_best_boxes([ref for ref in refs if ref not in scores])
        unlabelled = {ref for ref, score in scores.items() if score >= params.clear_score}
    # If one piece of a large image shows objects, all of that image counts as unlabelled.
    if whole_refs := {ref.whole for ref in unlabelled}:
        warnings.warn(
            f"left out {len(whole_refs):,} images that have no box but seem to show objects, as "
            f"if nobody had labelled them yet: {join_quoted_names(sorted(map(str, whole_refs)))}",
            stacklevel=3,
        )
    return {ref for ref in refs if ref.whole in whole_refs}
