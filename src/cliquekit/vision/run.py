"""One run of discovery: pictures -> networks -> objects -> boxes -> result."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from cliquekit._io.errors import InputError
from cliquekit.vision import keeping
from cliquekit.vision.collection import Scenes
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.scene import Recipe
from cliquekit.vision.labelling import Labeller
from cliquekit.vision.media import Picture
from cliquekit.vision.result import (
    INTERRUPTED,
    Discovery,
    LabelledImage,
    Skipped,
    checksum_of,
    was_interrupted,
)
from cliquekit.vision.search.finder import Finder
from cliquekit.vision.subjects import Request, Subject, subjects_for

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

_ITEMS_PER_NOTICE = 2000


class DiscoveryInterrupted(KeyboardInterrupt):
    """Ctrl-C came in the middle of a run. `result` covers the images that were done."""

    result: Discovery


class Run:
    def __init__(
        self,
        pictures: list[Picture],
        kept: Discovery | None,
        request: Request,
        recipe: Recipe,
        extractor: Extractor,
    ) -> None:
        self._pictures, self._request, self._extractor = pictures, request, extractor
        self._solver = recipe.solver
        self._scenes = Scenes(recipe, extractor)
        self._has_corrections = kept is not None and kept.is_edited
        self._resumes = kept is not None and was_interrupted(kept)
        self._entries = keeping.merged(kept, pictures)
        self._unfinished: dict[int, Picture] = {}  # by their places among the entries

    def complete(self, settings: dict[str, Any], callback: Callback | None) -> Discovery:
        self._require_enough()
        # Examples come first, so that a faulty one is refused before the long work.
        subjects = subjects_for(self._request, self._entries, self._scenes, self._extractor)
        self._unfinished = self._find_unfinished(subjects)
        is_whole = self._extract(callback)
        self._require_enough()
        found = Discovery(None, self._request.names, settings, _cache=self._extractor.cache)
        if ready := {n: p for n, p in self._unfinished.items() if p in self._extractor.done}:
            finder = Finder(self._scenes.sample([*ready.values()]), self._solver, settings["seed"])
            labeller = Labeller(
                subjects, self._scenes, finder, all_instances=settings["all_instances"]
            )
            found.warnings = labeller.warnings
            is_whole &= self._label([*ready], labeller)
        self._list_images(found)
        found.checksum = None if self._has_corrections else checksum_of(found)
        if not is_whole:
            interruption = DiscoveryInterrupted()
            interruption.result = found
            raise interruption
        return found

    def _find_unfinished(self, subjects: Sequence[Subject]) -> dict[int, Picture]:
        shown = {picture for subject in subjects for picture, _ in subject.drawn + subject.kept}
        return {
            place: picture
            for place, (picture, image) in enumerate(self._entries)
            if (len(self._settled(image)) < len(subjects) or picture in shown)
            and keeping.is_to_hand(picture, self._extractor)
        }

    def _settled(self, image: LabelledImage | None) -> list[int]:
        """The kept objects. Having no box of one is a person's choice, unless Ctrl-C caused it."""
        kept = range(self._request.n_kept)
        return [n for n in kept if image and (image.boxes_of(n) or not self._resumes)]

    def _extract(self, callback: Callback | None) -> bool:
        """Return False after Ctrl-C, if enough was done to go on with."""
        try:
            self._extractor.extract([*self._unfinished.values()], callback)
        except KeyboardInterrupt:
            if len(self._extractor.done) < 2:
                raise
            logger.info("Interrupted. Boxing the images that were done; a rerun resumes.")
            return False
        return True

    def _label(self, places: Sequence[int], labeller: Labeller) -> bool:
        """The same. An entry changes only once it has all its boxes."""
        try:
            for place in with_notices(places, "Boxed %d of %d images."):
                picture, kept = self._entries[place]
                self._entries[place] = picture, labeller.label(picture, kept, self._settled(kept))
                del self._unfinished[place]
        except KeyboardInterrupt:
            if places[0] in self._unfinished:
                raise
            logger.info("Interrupted. Keeping the images that were boxed.")
            return False
        return True

    def _require_enough(self) -> None:
        usable = (picture for picture in self._pictures if picture not in self._extractor.failures)
        n_images = len({picture.identity for picture in usable})  # copies of one photo say nothing
        if n_images < (1 if self._request.is_guided else 2):
            raise InputError(
                f"found {'only one' if n_images else 'no'} usable image, and it takes at least two "
                "to have an object in common. Give more photos of it (five or more work best), or "
                "for a video a higher --fps"
            )

    def _list_images(self, found: Discovery) -> None:
        """Paths run from the common root. A kept image that is unfinished is also `skipped`."""
        reasons = dict(self._extractor.failures)
        root = found.root = common_folder([*reasons, *(picture for picture, _ in self._entries)])

        def relative(picture: Picture) -> str | None:
            return picture.path.relative_to(root).as_posix() if picture.path and root else None

        for place, (picture, image) in enumerate(self._entries):
            if image is None or place in self._unfinished:
                reasons.setdefault(picture, INTERRUPTED)
            if image is not None:
                path, content, pixels = relative(picture), picture.content, picture.pixels
                found.images.append(replace(image, path=path, content=content, pixels=pixels))
        found.skipped = [Skipped(relative(picture), reason) for picture, reason in reasons.items()]


def common_folder(pictures: Sequence[Picture]) -> Path | None:
    folders = {picture.path.parent for picture in pictures if picture.path}
    return Path(os.path.commonpath(list(folders))) if folders else None


def with_notices(items: Sequence[Item], notice: str) -> Iterator[Item]:
    """Log the count now and then, in steps that are quick unless the collection is large."""
    for n_done, item in enumerate(items, start=1):
        yield item
        if n_done % _ITEMS_PER_NOTICE == 0:
            logger.info(notice, n_done, len(items))
