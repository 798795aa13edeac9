"""The editor's offers: the objects in an image that look like those that a person has boxed."""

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

_MIN_VISIBLE = 0.9  # of an example's area


class SimilarObjects:
    def __init__(self, pictures: Pictures, device: str) -> None:
        self._finder = Loader(stages.BACKBONE, lambda: stages.load_similar_finder(device))
        self._features: RegionFeatures[IntegralMaps] = RegionFeatures(pictures)

    def find(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Region,
        wanted: Sequence[Sequence[float]],
        others: Sequence[Sequence[float]],
    ) -> list[dict[str, Any]]:
        """List the `Offer`s of the page's types.d.ts, best first. Boxes are in the image's pixels.

        With nothing `wanted`, it only computes the region's features, for the next call.
        """
        finder = self._finder.get()
        features = self._features.get(labels, image, region, finder.extract_features)
        if not len(examples := _list_visible(wanted, region)):
            return []
        found = finder.find(features, (examples, _list_visible(others, region)))
        columns = (boxes.to_image(found.xyxy, region), found.scores, found.present)
        return [
            {"xyxy": xyxy, "score": score, "likely": is_likely}
            for xyxy, score, is_likely in zip(*(each.tolist() for each in columns), strict=True)
        ]


def _list_visible(corners: Sequence[Sequence[float]], region: Region) -> Floats:
    xyxy = region.to_shares(np.reshape(corners, (-1, 4)))
    return xyxy.clip(0, 1)[boxes.areas(xyxy.clip(0, 1)) > _MIN_VISIBLE * boxes.areas(xyxy)]
