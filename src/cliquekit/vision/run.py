"""One run of discovery: pictures -> networks -> objects -> boxes -> result."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision import keeping
from cliquekit.vision.collection import Scenes, identity
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scene import Recipe
from cliquekit.vision.labelling import Labeller
from cliquekit.vision.media import Picture
from cliquekit.vision.result import INTERRUPTED, Discovery, Skipped, checksum_of
from cliquekit.vision.search.finder import Finder
from cliquekit.vision.subjects import Request

logger = logging.getLogger(__name__)

_IMAGES_PER_NOTICE = 2000


class Run:
    def __init__(
        self,
        pictures: list[Picture],
        kept: Discovery | None,
        request: Request,
        recipe: Recipe,
        extractor: Extractor,
    ) -> None:
        """Examples are read first, so that a faulty one is refused before the long work."""
        self._pictures, self._request, self._extractor = pictures, request, extractor
        self._solver = recipe.solver
        self._has_corrections = kept is not None and kept.is_edited
        self._require_enough()
        self._entries = keeping.merged(kept, pictures)
        references = request.references(self._entries, extractor)
        extractor.extract(references, lambda done, total: None)
        self._scenes = Scenes(recipe, extractor)
        self._subjects = request.subjects(self._scenes, extractor)
        has_new_objects = not all(subject.is_kept for subject in self._subjects)
        self._unfinished = [
            (picture, image)
            for picture, image in self._entries
            if (image.is_blank or has_new_objects or picture in references)
            and keeping.is_to_hand(picture, extractor)
        ]

    def extract(self, callback: Callable[[int, int], object]) -> None:
        self._extractor.extract([picture for picture, _ in self._unfinished], callback)

    def label(self, settings: dict[str, Any]) -> Discovery:
        """Box the pictures that have been through the networks."""
        self._require_enough()
        names = [subject.name for subject in self._subjects]
        found = Discovery(None, names, settings, _cache=self._extractor.cache)
        if ready := [entry for entry in self._unfinished if entry[0] in self._extractor.done]:
            sample = self._scenes.sample([picture for picture, _ in ready])
            finder = Finder(sample, self._solver, settings["seed"])
            labeller = Labeller(
                self._subjects, self._scenes, finder, all_instances=settings["all_instances"]
            )
            found.warnings = labeller.warnings
            for n_done, (picture, image) in enumerate(ready, start=1):
                labeller.label(picture, image)
                if n_done % _IMAGES_PER_NOTICE == 0:
                    logger.info("Boxed %d of %d images.", n_done, len(ready))
        self._list_images(found)
        found.checksum = None if self._has_corrections else checksum_of(found)
        return found

    def _require_enough(self) -> None:
        usable = (picture for picture in self._pictures if picture not in self._extractor.failures)
        n_images = len(set(map(identity, usable)))  # copies of one photo say nothing
        if n_images < (1 if self._request.is_guided else 2):
            raise InputError(
                f"found {'only one' if n_images else 'no'} usable image, and it takes at least two "
                "to have an object in common. Give more photos of it (five or more work best), or "
                "for a video a higher --fps"
            )

    def _list_images(self, found: Discovery) -> None:
        """Put each picture under `images` or `skipped`, with its path from the common root."""
        reasons = dict(self._extractor.failures)
        root = found.root = common_folder([*reasons, *(picture for picture, _ in self._entries)])

        def relative(picture: Picture) -> str | None:
            return picture.path.relative_to(root).as_posix() if picture.path and root else None

        for picture, image in self._entries:
            if image.is_blank:
                reasons.setdefault(picture, INTERRUPTED)
            else:
                path, content, pixels = relative(picture), picture.content, picture.pixels
                found.images.append(replace(image, path=path, content=content, pixels=pixels))
        found.skipped = [Skipped(relative(picture), reason) for picture, reason in reasons.items()]


def common_folder(pictures: Sequence[Picture]) -> Path | None:
    folders = {picture.path.parent for picture in pictures if picture.path}
    return Path(os.path.commonpath(list(folders))) if folders else None
