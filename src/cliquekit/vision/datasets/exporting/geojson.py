"""Write a GeoJSON layer for each image: in degrees for a GIS, or in pixels for QuPath."""

import json
from collections.abc import Sequence
from typing import Any

from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.exporting import measuring
from cliquekit.vision.datasets.exporting.measuring import Measures, PixelSize
from cliquekit.vision.datasets.formats.writing import Files
from cliquekit.vision.datasets.naming import make_image_stems
from cliquekit.vision.labels.records import Box, Labels
from cliquekit.vision.media.georeference import Georeference, Outline


def write(
    labels: Labels, georeferences: Sequence[Georeference | None], pixel_size: PixelSize | None
) -> Files:
    """Return a GeoJSON file for each image, in longitude and latitude if it has a georeference.

    `labels` must hold only the images and the boxes to write.
    """
    files: Files = {}
    stems = make_image_stems(labels.images)
    for stem, image, georeference in zip(stems, labels.images, georeferences, strict=True):
        measures = measuring.measure_objects(image, georeference, pixel_size)
        outlines = [*map(measuring.outline_object, image.boxes)]
        outlines = georeference.locate_outlines(outlines) if georeference else outlines
        features = (
            _encode_object(
                box, labels.names[box.object], box_measures, outline, is_map=bool(georeference)
            )
            for box, box_measures, outline in zip(image.boxes, measures, outlines, strict=True)
        )
        lines = ",\n".join(map(json.dumps, features))  # one at a time, to spare memory
        files[f"{stem}.geojson"] = f'{{"type": "FeatureCollection", "features": [{lines}]}}'
    return files


def _encode_object(
    box: Box, class_name: str, measures: Measures, polygons: Outline, *, is_map: bool
) -> dict[str, Any]:
    """Return an object as a GeoJSON feature. Unless `is_map`, add the properties QuPath needs."""
    properties = {"class": class_name, "score": box.score, "track": box.track, **measures._asdict()}
    if not is_map:
        properties |= {
            "objectType": "annotation",
            "classification": {"name": class_name},
        }  # QuPath's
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
