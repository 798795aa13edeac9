"""The passes over a collection: the sample, a shortcut for the rest, and then what it doubts."""

import logging
from collections.abc import Callable, Sequence

from cliquekit.vision.discovery import sampling
from cliquekit.vision.discovery.collection import Collection, ImageFeatures
from cliquekit.vision.discovery.guidance import Guidance
from cliquekit.vision.discovery.labelling import label_image, list_settled
from cliquekit.vision.discovery.objects import Objects
from cliquekit.vision.discovery.shortcuts import Shortcut, best_shortcut
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.runs import Entry, Run, with_notices

logger = logging.getLogger(__name__)


class Passes:
    """After Ctrl-C, the networks run no more, but what they have done is still boxed."""

    def __init__(
        self,
        run: Run,
        guidance: Sequence[Guidance],
        callback: Callback | None,
        *,
        all_instances: bool,
    ) -> None:
        """Mark the images as due that lack an object, or that hold an exemplar."""
        self.run, self._callback, self._all_instances = run, callback, all_instances
        self._n_shown, exemplar_refs = 0, {ref for each in guidance for ref in each.refs}
        for entry in run.entries:
            is_lacking = len(list_settled(entry.image)) < len(guidance)
            entry.is_due = (is_lacking or entry.ref in exemplar_refs) and run.is_available(
                entry.ref
            )
        self._due = [entry for entry in run.entries if entry.is_due]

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
        if self.run.is_interrupted and len(extractor.done) < 2:
            raise KeyboardInterrupt  # nothing can be decided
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
            not self.run.is_interrupted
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

        if not self.run.is_interrupted:
            with self.run.until_interrupted():
                extractor.extract(refs, show)
                if self._n_shown > 0:  # the last ones may have been cached
                    show(1, 1)

    def _label(
        self,
        entries: list[Entry],
        objects: Objects,
        collection: Collection,
        is_fit: Callable[[ImageFeatures], bool] = lambda _: True,
    ) -> None:
        with self.run.until_interrupted():
            for entry in with_notices(entries, "Boxed %d of %d images."):
                if is_fit(features := collection.get(entry.ref)):
                    label_image(
                        self.run,
                        entry,
                        features,
                        objects,
                        collection.recipe.params,
                        all_instances=self._all_instances,
                    )
