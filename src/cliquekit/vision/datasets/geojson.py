"""GeoJSON: a layer for each image, in longitude and latitude for a GIS, or in pixels for QuPath."""

import json
from collections.abc import Sequence
from typing import Any

from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets import measuring
from cliquekit.vision.datasets.measuring import Measures, PixelSize
from cliquekit.vision.datasets.naming import unique_stems
from cliquekit.vision.datasets.writing import Files
from cliquekit.vision.labels.records import Box, Labels
from cliquekit.vision.media.georeference import Georeference, Outline


def write(
    labels: Labels, georeferences: Sequence[Georeference | None], pixel_size: PixelSize | None
) -> Files:
    """`labels` has only the images and the boxes to write."""
    content: Files = {}
    stems = unique_stems(labels.images)
    for stem, image, georeference in zip(stems, labels.images, georeferences, strict=True):
        measures = measuring.measure_objects(image, georeference, pixel_size)
        outlines = [*map(measuring.outline_object, image.boxes)]
        outlines = georeference.locate_outlines(outlines) if georeference else outlines
        features = (
            _encode_object(box, labels.names[box.object], own, outline, is_map=bool(georeference))
            for box, own, outline in zip(image.boxes, measures, outlines, strict=True)
        )
        lines = ",\n".join(map(json.dumps, features))  # one at a time, to spare memory
        content[f"{stem}.geojson"] = f'{{"type": "FeatureCollection", "features": [{lines}]}}'
    return content


def _encode_object(
    box: Box, name: str, measures: Measures, polygons: Outline, *, is_map: bool
) -> dict[str, Any]:
    properties = {"class": name, "score": box.score, "track": box.track, **measures._asdict()}
    if not is_map:
        properties |= {"objectType": "annotation", "classification": {"name": name}}  # QuPath's
    parts = [_orient_rings(rings) for rings in polygons]
    kind, coordinates = ("Polygon", parts[0]) if len(parts) == 1 else ("MultiPolygon", parts)
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _orient_rings(rings: list[Floats]) -> list[list[list[float]]]:
    """Make the outer ring run anticlockwise and its holes clockwise, as RFC 7946 requires."""
    return [
        (ring if (measuring.measure_ring(ring) > 0) == (number == 0) else ring[::-1]).tolist()
        for number, ring in enumerate(rings)
    ]
