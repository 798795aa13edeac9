"""Pass the images through the networks and box them.

The sample comes first. The rest get a shortcut with fewer networks if one works, and those that the
shortcut is unsure of get all the networks.
"""

import logging
from collections.abc import Callable, Sequence

from cliquekit.vision.discovery import sampling
from cliquekit.vision.discovery.boxing.labelling import label_image, list_settled
from cliquekit.vision.discovery.boxing.shortcuts import Shortcut, choose_shortcut
from cliquekit.vision.discovery.collection import Collection, ImageFeatures
from cliquekit.vision.discovery.objects.finder import Objects
from cliquekit.vision.discovery.objects.guidance import Guidance
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.runs import Entry, Run, log_progress

logger = logging.getLogger(__name__)


class ImagePasses:
    """Runs the networks on a run's images, boxes them, and reports progress.

    After Ctrl-C the networks stop, but the images that they have finished are still boxed.
    """

    def __init__(
        self,
        run: Run,
        guidance: Sequence[Guidance],
        callback: Callback | None,
        *,
        all_instances: bool,
    ) -> None:
        """Mark as due the images that lack a search for some object, or that hold an exemplar."""
        self.run, self._callback, self._all_instances = run, callback, all_instances
        self._n_shown, exemplar_refs = 0, {ref for g in guidance for ref in g.refs}
        for entry in run.entries:
            is_lacking = len(list_settled(entry.image)) < len(guidance)
            is_needed = is_lacking or entry.ref in exemplar_refs
            entry.is_due = is_needed and run.is_available(entry.ref)
        self._due_entries = [entry for entry in run.entries if entry.is_due]

    def extract_sample(self, collection: Collection) -> list[ImageRef]:
        """Choose the images that decide what the objects are, and run the networks on them."""
        params, extractor = collection.recipe.params.sample, collection.extractor
        refs = [entry.ref for entry in self._due_entries]
        if len(refs) > params.size:
            logger.info("Choosing %d images that decide what the object is.", params.size)
            previewer, pool = extractor.with_stages([]), sampling.choose_pool(refs, params)
            previewer.extract(pool)
            pool = [ref for ref in pool if ref in previewer.done]
            sample_refs = {*sampling.choose_sample(pool, previewer, params)}
            # Keep the original order, in which a video decodes in one pass.
            refs = [ref for ref in refs if ref in sample_refs]
        self._extract(refs, extractor, len(refs))
        if self.run.is_interrupted and len(extractor.done) < 2:
            raise KeyboardInterrupt  # nothing can be decided
        return sampling.choose_sample(
            [ref for ref in refs if ref in extractor.done], extractor, params
        )

    def extract_tiled_sample(
        self, sample: list[ImageRef], collection: Collection
    ) -> list[ImageRef]:
        """Run a tiled recipe's networks on a few images of the sample, and return those done.

        The progress count starts again.
        """
        logger.info("Nothing large is common to the images, so looking closer at a few.")
        refs, self._n_shown = sample[: collection.recipe.params.sample.size], 0
        self._extract(sorted(refs, key=lambda r: r.frame or 0), collection.extractor, len(refs))
        return [ref for ref in refs if ref in collection.extractor.done]

    def label_images(
        self, objects: Objects, collection: Collection, sample: list[ImageRef]
    ) -> None:
        """Box the objects in every image that is due.

        The sample comes first. The rest go through a shortcut if one is worthwhile, and whatever
        remains through all the networks.
        """
        recipe, extractor = collection.recipe, collection.extractor
        other_entries = [entry for entry in self._due_entries if not collection.is_held(entry.ref)]
        self._label_entries(
            [e for e in self._due_entries if collection.is_held(e.ref)], objects, collection
        )
        if (
            not self.run.is_interrupted
            and objects
            and recipe.shortcuts
            and len(other_entries) >= recipe.params.shortcuts.min_images
        ):
            images = [collection.get(ref) for ref in sample if collection.is_held(ref)]
            shortcut = choose_shortcut(recipe, images, objects, all_instances=self._all_instances)
            if shortcut:
                self._label_with_shortcut(shortcut, other_entries, extractor)
        other_entries = [
            entry for entry in other_entries if entry.is_due and entry.ref not in extractor.failures
        ]
        self._extract([entry.ref for entry in other_entries], extractor, len(self._due_entries))
        self._label_entries(
            [entry for entry in other_entries if entry.ref in extractor.done], objects, collection
        )

    def _label_with_shortcut(
        self, shortcut: Shortcut, entries: list[Entry], full_extractor: Extractor
    ) -> None:
        """Run the shortcut's networks on the entries, and box those images that it is sure of."""
        extractor = full_extractor.with_stages(shortcut.recipe.stages)
        # Progress is counted by time, and leaves room for the images that will need all the
        # networks.
        share = shortcut.recipe.cost / shortcut.cost
        refs = [entry.ref for entry in entries if entry.ref not in full_extractor.failures]
        self._extract(refs, extractor, len(self._due_entries) - round((1 - share) * len(entries)))
        extracted_entries = [entry for entry in entries if entry.ref in extractor.done]
        collection = Collection(shortcut.recipe, extractor)
        self._label_entries(extracted_entries, shortcut.objects, collection, shortcut.is_sure_of)

    def _extract(self, refs: Sequence[ImageRef], extractor: Extractor, final_count: int) -> None:
        """Run the networks on the images, unless interrupted. Progress rises to `final_count`."""
        start = self._n_shown

        def report_progress(n_done: int, total: int) -> None:
            count = start + max(final_count - start, 0) * n_done // total
            if self._callback and count > self._n_shown:
                self._callback(count, len(self._due_entries))
            self._n_shown = count

        if not self.run.is_interrupted:
            with self.run.until_interrupted():
                extractor.extract(refs, report_progress)
                if self._n_shown > 0:  # the last ones may have been cached
                    report_progress(1, 1)

    def _label_entries(
        self,
        entries: list[Entry],
        objects: Objects,
        collection: Collection,
        should_label: Callable[[ImageFeatures], bool] = lambda _: True,
    ) -> None:
        """Box the objects in each entry's image, if its features pass `should_label`."""
        with self.run.until_interrupted():
            for entry in log_progress(entries, "Boxed %d of %d images."):
                if should_label(features := collection.get(entry.ref)):
                    label_image(
                        self.run,
                        entry,
                        features,
                        objects,
                        collection.recipe.params,
                        all_instances=self._all_instances,
                    )
