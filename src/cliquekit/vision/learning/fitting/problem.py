"""Turn a training set into the head's input: views, with the backbone's feature maps of them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.learning import params
from cliquekit.vision.learning.measuring.overlaps import measure_overlaps
from cliquekit.vision.learning.preparing.training_set import (
    TrainingImage,
    TrainingSet,
    count_images,
    open_unlabelled,
)
from cliquekit.vision.learning.preparing.views import (
    Scale,
    View,
    choose_scale,
    count_patches,
    hash_view,
    measure_growth,
    plan_views,
    plan_whole_view,
    render_views,
)
from cliquekit.vision.learning.stages import make_view_stage
from cliquekit.vision.media.images import ImageRef

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.fitting import Problem
    from cliquekit.vision.models.few_shot.sampling import LabelledView

logger = logging.getLogger(__name__)

_N_RENDERED_AT_ONCE = 400


class ViewMaps:
    """Computes the backbone's feature maps of views, and reads them from the cache on demand."""

    def __init__(self, images: Sequence[TrainingImage], scale: Scale, extractor: Extractor) -> None:
        self._images, self._scale, self._stage = images, scale, make_view_stage(scale.density)
        self._extractor = extractor.with_stages([self._stage], has_preview=False)

    def extract(self, views: Sequence[View], callback: Callback | None) -> None:
        """Run the backbone on the views that are not in the cache yet, and cache their maps."""
        missing_views = [
            view for view in views if not self._extractor.has_outputs(self._make_ref(view))
        ]
        pixels = render_views(missing_views, self._images, self._scale, params.DEFAULT.views)
        refs = (
            replace(self._make_ref(view), pixels=view_pixels)
            for view, view_pixels in zip(missing_views, pixels, strict=True)
        )
        n_left = len(missing_views)

        def report_progress(n_done: int, _: int) -> None:
            if callback:
                callback(len(views) - n_left + n_done, len(views))

        while batch := [*islice(refs, _N_RENDERED_AT_ONCE)]:
            self._extractor.extract(batch, report_progress)
            self._extractor.done.clear()  # it would keep their pixels in memory
            n_left -= len(batch)

    def read(self, view: View) -> Arrays:
        """Return a view's quantised feature maps from the cache, or else compute them again."""
        ref = self._make_ref(view)
        if maps := self._extractor.cache.get(self._stage.make_cache_key(ref)):
            return maps
        # The entry is damaged, or has just been deleted.
        [pixels] = render_views([view], self._images, self._scale, params.DEFAULT.views)
        return self._extractor.load_outputs(replace(ref, pixels=pixels))[self._stage]

    def _make_ref(self, view: View) -> ImageRef:
        """Make the image reference under which a view's maps are cached."""
        return ImageRef(None, None, hash_view(view, self._images[view.image], self._scale))


class ExtractedViews(NamedTuple):
    """The views of a training set and of some unlabelled images, with their scale and maps."""

    scale: Scale
    views: list[View]
    unlabelled: list[View]
    maps: ViewMaps
    networks: Any  # the name and revision of each of the backbone's networks


def extract_views(
    training: TrainingSet,
    unlabelled: Sequence[ImageRef],
    extractor: Extractor,
    seed: int,
    callback: Callback | None,
) -> ExtractedViews:
    """Choose the scale, plan the views of the images, and run the backbone on them.

    A few of the unlabelled images are drawn too, each as one whole view.
    """
    view_params, scale = params.DEFAULT.views, choose_scale(training.images, params.DEFAULT.scale)
    views = plan_views(training.images, scale, view_params, seed)
    whole_views = [plan_whole_view(image, 0, scale) for image in training.images]
    n_wanted = view_params.n_unlabelled_patches / np.mean(
        [count_patches(view, scale, view_params) for view in whole_views]
    )
    unlabelled_images = open_unlabelled(
        unlabelled, training, min(int(n_wanted), view_params.max_unlabelled), extractor.cache
    )
    logger.info(
        "Learning from %d labelled and %d unlabelled images, at a long side of %d pixels.",
        count_images(training.images),
        count_images(unlabelled_images),
        scale.long_side,
    )
    unlabelled_views = [
        plan_whole_view(image, n, scale)
        for n, image in enumerate(unlabelled_images, len(whole_views))
    ]
    maps = ViewMaps(training.images + unlabelled_images, scale, extractor)
    maps.extract(views + unlabelled_views, callback)
    return ExtractedViews(
        scale, views, unlabelled_views, maps, json.loads(str(maps.read(views[0])["networks"]))
    )


def choose_fold(place: int, n_images: int) -> int:
    """Return the cross-validation fold of the image at this place in the training set.

    Neighbours share a fold, since similar frames of a video would otherwise leak between folds.
    """
    return place * params.DEFAULT.head.n_folds // n_images


def build_head_problem(training: TrainingSet, extracted: ExtractedViews) -> "Problem":
    """Build the input of the head's fit, by joining each view with its maps and its labels."""
    from cliquekit.vision.models.few_shot.fitting import Problem
    from cliquekit.vision.models.few_shot.sampling import LabelledView

    settings, scale, n_images = params.DEFAULT, extracted.scale, len(training.images)
    growth = measure_growth(training.images, settings.views)

    def to_labelled_view(view: View) -> "LabelledView":
        image = training.images[view.image] if view.image < n_images else None
        return LabelledView(
            partial(extracted.maps.read, view),
            np.divide(view.size, scale.long_side),
            view.objects,
            view.ignored,
            image is not None and image.is_complete,
            image.open_classes if image else (),
            choose_fold(view.image, n_images),
            view.zoom,
            view.is_upright,
            view.is_whole,
        )

    return Problem(
        [[*map(to_labelled_view, batch)] for batch in _divide_into_batches(extracted.views, scale)],
        [*map(to_labelled_view, extracted.unlabelled)],
        len(training.learnt),
        growth,
        scale.long_side,
        settings.head.widen_features(growth),
        measure_overlaps(training.images, len(training.learnt)),
    )


def _divide_into_batches(views: list[View], scale: Scale) -> list[list[View]]:
    """Divide views into batches whose feature maps fit in memory.

    The first batch gets all the whole images, and at least one view of every class.
    """
    view_params, windows = params.DEFAULT.views, [view for view in views if not view.is_whole]
    n_batches = (
        sum(count_patches(view, scale, view_params) for view in windows)
        // view_params.batch_patches
        + 1
    )
    batches: list[list[View]] = [[] for _ in range(int(n_batches))]
    first_batch_classes: set[int] = set()
    for n, view in enumerate(views):
        classes = {*view.objects.classes[view.objects.present].tolist()}
        if view.is_whole or n % len(batches) == 0 or not classes <= first_batch_classes:
            batches[0].append(view)
            first_batch_classes |= classes
        else:
            batches[n % len(batches)].append(view)
    return [batch for batch in batches if batch]
