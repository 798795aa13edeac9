"""From a training set to what the head is fitted to: views, with the backbone's maps of them."""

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
from cliquekit.vision.learning.stages import view_stage
from cliquekit.vision.learning.training_set import (
    TrainingImage,
    TrainingSet,
    count_images,
    open_unlabelled,
)
from cliquekit.vision.learning.views import (
    Scale,
    View,
    count_patches,
    hash_view,
    measure_growth,
    plan_views,
    plan_whole_view,
    render_views,
    scale_for,
)
from cliquekit.vision.media.images import ImageRef

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.fitting import Problem
    from cliquekit.vision.models.few_shot.sampling import LabelledView

logger = logging.getLogger(__name__)

_N_RENDERED_AT_ONCE = 400


class ViewMaps:
    """The backbone's maps of views. They stay in the cache until they are read."""

    def __init__(self, images: Sequence[TrainingImage], scale: Scale, extractor: Extractor) -> None:
        self._images, self._scale, self._stage = images, scale, view_stage(scale.density)
        self._extractor = extractor.with_stages([self._stage], has_preview=False)

    def extract(self, views: Sequence[View], callback: Callback | None) -> None:
        """Run the backbone on the views that the cache lacks."""
        missing = [view for view in views if not self._extractor.has_outputs(self._refer_to(view))]
        pixels = render_views(missing, self._images, self._scale, params.DEFAULT.views)
        refs = (replace(self._refer_to(v), pixels=p) for v, p in zip(missing, pixels, strict=True))
        n_left = len(missing)

        def show(n_done: int, _: int) -> None:
            if callback:
                callback(len(views) - n_left + n_done, len(views))

        while batch := [*islice(refs, _N_RENDERED_AT_ONCE)]:
            self._extractor.extract(batch, show)
            self._extractor.done.clear()  # it would keep their pixels in memory
            n_left -= len(batch)

    def read(self, view: View) -> Arrays:
        ref = self._refer_to(view)
        if maps := self._extractor.cache.get(self._stage.key_for(ref)):
            return maps
        # The entry is damaged, or has just been deleted.
        [pixels] = render_views([view], self._images, self._scale, params.DEFAULT.views)
        return self._extractor.outputs(replace(ref, pixels=pixels))[self._stage]

    def _refer_to(self, view: View) -> ImageRef:
        return ImageRef(None, None, hash_view(view, self._images[view.image], self._scale))


class Extracted(NamedTuple):
    scale: Scale
    views: list[View]
    unlabelled: list[View]
    maps: ViewMaps
    networks: Any  # the name and revision of each of the backbone's


def extract_views(
    training: TrainingSet,
    unlabelled: Sequence[ImageRef],
    extractor: Extractor,
    seed: int,
    callback: Callback | None,
) -> Extracted:
    """Choose the scale, plan the views, and run the backbone on them."""
    tuned, scale = params.DEFAULT.views, scale_for(training.images, params.DEFAULT.scale)
    views = plan_views(training.images, scale, tuned, seed)
    usual = [plan_whole_view(image, 0, scale) for image in training.images]
    n_wanted = tuned.n_unlabelled_patches / np.mean([count_patches(v, scale, tuned) for v in usual])
    others = open_unlabelled(
        unlabelled, training, min(int(n_wanted), tuned.max_unlabelled), extractor.cache
    )
    logger.info(
        "Learning from %d labelled and %d unlabelled images, at a long side of %d pixels.",
        count_images(training.images),
        count_images(others),
        scale.long_side,
    )
    wholes = [plan_whole_view(image, n, scale) for n, image in enumerate(others, len(usual))]
    maps = ViewMaps(training.images + others, scale, extractor)
    maps.extract(views + wholes, callback)
    return Extracted(scale, views, wholes, maps, json.loads(str(maps.read(views[0])["networks"])))


def choose_fold(place: int, n_images: int) -> int:
    """Neighbours stay together, since frames of a video would vouch for each other."""
    return place * params.DEFAULT.head.n_folds // n_images


def pose_problem(training: TrainingSet, extracted: Extracted) -> "Problem":
    """Join the views with their maps and their images' labels."""
    from cliquekit.vision.models.few_shot.fitting import Problem
    from cliquekit.vision.models.few_shot.sampling import LabelledView

    tuned, scale, n_images = params.DEFAULT, extracted.scale, len(training.images)
    growth = measure_growth(training.images, tuned.views)

    def convert(view: View) -> "LabelledView":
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
        [[*map(convert, batch)] for batch in _divide_views(extracted.views, scale)],
        [*map(convert, extracted.unlabelled)],
        len(training.learnt),
        growth,
        scale.long_side,
        tuned.head.widen_features(growth),
    )


def _divide_views(views: list[View], scale: Scale) -> list[list[View]]:
    """Deal the windows out to batches. The first also gets the whole images, and every class."""
    tuned, windows = params.DEFAULT.views, [view for view in views if not view.is_whole]
    n_batches = (
        sum(count_patches(view, scale, tuned) for view in windows) // tuned.batch_patches + 1
    )
    batches: list[list[View]] = [[] for _ in range(int(n_batches))]
    shown: set[int] = set()
    for n, view in enumerate(views):
        classes = {*view.objects.classes[view.objects.present].tolist()}
        if view.is_whole or n % len(batches) == 0 or not classes <= shown:
            batches[0].append(view)
            shown |= classes
        else:
            batches[n % len(batches)].append(view)
    return [batch for batch in batches if batch]
