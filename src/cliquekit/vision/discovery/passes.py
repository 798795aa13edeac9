"""The passes over a collection: the sample, a shortcut for the rest, and then what it doubts."""

import logging
from collections.abc import Callable, Sequence

from cliquekit.vision import runs
from cliquekit.vision.discovery import sampling
from cliquekit.vision.discovery.collection import Collection, ImageFeatures
from cliquekit.vision.discovery.labelling import Labeller
from cliquekit.vision.discovery.objects import Objects
from cliquekit.vision.discovery.shortcuts import Shortcut, best_shortcut
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.worklist import Entry, Worklist

logger = logging.getLogger(__name__)


class Passes:
    """After Ctrl-C, the networks run no more, but what they have done is still boxed."""

    def __init__(
        self,
        due: list[Entry],
        worklist: Worklist,
        callback: Callback | None,
        *,
        all_instances: bool,
    ) -> None:
        self.is_finished = True
        self._due, self._worklist, self._callback = due, worklist, callback
        self._all_instances = all_instances
        self._n_shown, self._has_sample = 0, False

    def sample(self, collection: Collection) -> list[ImageRef]:
        """Choose it, and put it through the networks."""
        params, extractor = collection.recipe.params.sample, collection.extractor
        refs = [entry.ref for entry in self._due]
        if len(refs) > params.size:
            logger.info("Choosing %d images that decide what the object is.", params.size)
            previewer, pool = extractor.with_stages([]), sampling.pool_of(refs, params)
            previewer.extract(pool)
            chosen = {
                *sampling.sample_of([r for r in pool if r in previewer.done], previewer, params)
            }
            refs = [ref for ref in refs if ref in chosen]  # in the order that a video decodes in
        self._extract(refs, extractor, len(refs))
        self._has_sample = True
        return sampling.sample_of([ref for ref in refs if ref in extractor.done], extractor, params)

    def in_tiles(self, sample: list[ImageRef], collection: Collection) -> list[ImageRef]:
        """Put a part of the sample through a tiled recipe's networks. The count starts again."""
        logger.info("Nothing large is common to the images, so looking closer at a few.")
        refs, self._n_shown = sample[: collection.recipe.params.sample.size], 0
        self._extract(sorted(refs, key=lambda r: r.frame or 0), collection.extractor, len(refs))
        return [ref for ref in refs if ref in collection.extractor.done]

    def label(self, objects: Objects, collection: Collection, sample: list[ImageRef]) -> None:
        recipe, extractor = collection.recipe, collection.extractor
        rest = [entry for entry in self._due if not collection.holds(entry.ref)]
        self._label([e for e in self._due if collection.holds(e.ref)], objects, collection)
        if (
            self.is_finished
            and objects
            and recipe.shortcuts
            and len(rest) >= recipe.params.shortcuts.min_images
        ):
            images = [collection.get(ref) for ref in sample if collection.holds(ref)]
            shortcut = best_shortcut(recipe, images, objects, all_instances=self._all_instances)
            if shortcut:
                self._take(shortcut, rest, extractor)
        rest = [entry for entry in rest if entry.is_due and entry.ref not in extractor.failures]
        self._extract([entry.ref for entry in rest], extractor, len(self._due))
        self._label([entry for entry in rest if entry.ref in extractor.done], objects, collection)

    def _take(self, shortcut: Shortcut, entries: list[Entry], full: Extractor) -> None:
        extractor = full.with_stages(shortcut.recipe.stages)
        # The count goes by time, and leaves room for the images that will be doubted.
        share = shortcut.recipe.cost / shortcut.cost
        refs = [entry.ref for entry in entries if entry.ref not in full.failures]
        self._extract(refs, extractor, len(self._due) - round((1 - share) * len(entries)))
        ready = [entry for entry in entries if entry.ref in extractor.done]
        collection = Collection(shortcut.recipe, extractor)
        self._label(ready, shortcut.objects, collection, shortcut.is_sure_of)

    def _extract(self, refs: Sequence[ImageRef], extractor: Extractor, up_to: int) -> None:
        """The callback's count rises to `up_to`."""
        start = self._n_shown

        def show(n_done: int, total: int) -> None:
            count = start + max(up_to - start, 0) * n_done // total
            if self._callback and count > self._n_shown:
                self._callback(count, len(self._due))
            self._n_shown = count

        try:
            if self.is_finished:
                extractor.extract(refs, show)
        except KeyboardInterrupt:
            if len(extractor.done) < 2 and not self._has_sample:
                raise
            logger.info("Interrupted. Boxing the images that were done; a rerun resumes.")
            self.is_finished = False
        if self.is_finished and self._n_shown > 0:  # the last ones may have been cached
            show(1, 1)

    def _label(
        self,
        entries: list[Entry],
        objects: Objects,
        collection: Collection,
        is_fit: Callable[[ImageFeatures], bool] = lambda _: True,
    ) -> None:
        """An entry changes once it has all its boxes."""
        labeller = Labeller(objects, collection.recipe.params, all_instances=self._all_instances)
        try:
            for entry in runs.with_notices(entries, "Boxed %d of %d images."):
                if is_fit(image := collection.get(entry.ref)):
                    settled = self._worklist.settled_objects(entry)
                    entry.labels, entry.is_due = labeller.label(entry, image, settled), False
        except KeyboardInterrupt:
            if all(entry.is_due for entry in self._due):
                raise
            logger.info("Interrupted. Keeping the images that were boxed.")
            self.is_finished = False
