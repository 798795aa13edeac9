"""Find the objects in an image that look like those that a person has boxed, to offer them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.learning import stages
from cliquekit.vision.review.loading import Loader
from cliquekit.vision.review.pictures import Pictures
from cliquekit.vision.review.regions import Region, RegionFeatures

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.head import IntegralMaps

_MIN_VISIBLE = 0.9  # the share of an example's area that must be in view


class SimilarObjects:
    """Runs the editor's Find similar tool, and caches the features of recent regions."""

    def __init__(self, pictures: Pictures, device: str) -> None:
        self._finder = Loader(stages.BACKBONE, lambda: stages.load_similar_finder(device))
        self._features: RegionFeatures[IntegralMaps] = RegionFeatures(pictures)

    def find_offers(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Region,
        wanted: Sequence[Sequence[float]],
        others: Sequence[Sequence[float]],
    ) -> list[dict[str, Any]]:
        """List the objects in a region that look like the `wanted` boxes and not like `others`.

        Each is an `Offer` of the page's types.d.ts, and the best comes first. All boxes are in the
        image's pixels. With nothing `wanted`, only cache the region's features for the next call.
        """
        finder = self._finder.get()
        features = self._features.get(labels, image, region, finder.extract_features)
        if not len(examples := _list_visible(wanted, region)):
            return []
        matches = finder.find(features, (examples, _list_visible(others, region)))
        columns = (boxes.to_image(matches.xyxy, region), matches.scores, matches.present)
        return [
            {"xyxy": xyxy, "score": score, "likely": is_likely}
            for xyxy, score, is_likely in zip(*(column.tolist() for column in columns), strict=True)
        ]


def _list_visible(corners: Sequence[Sequence[float]], region: Region) -> Floats:
    """Return the boxes that lie almost wholly in the region, as corners from 0 to 1 across it."""
    xyxy = boxes.to_shares(np.reshape(corners, (-1, 4)), region)
    return xyxy.clip(0, 1)[
        boxes.measure_areas(xyxy.clip(0, 1)) > _MIN_VISIBLE * boxes.measure_areas(xyxy)
    ]
