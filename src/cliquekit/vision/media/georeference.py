"""Find where on Earth an image's pixels lie, and how large they are on the ground.

The module imports rasterio only on use, since loading GDAL would slow the start of every command.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from numpy.typing import ArrayLike

from cliquekit._io.errors import require_extra
from cliquekit.vision.arrays import Floats
from cliquekit.vision.media.images import ImageRef

Outline = list[list[Floats]]
"""An object's polygons, each as its outer ring and then its holes."""

# The driver is named, because GDAL would otherwise also open files that only point to others, on
# any host.
_DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_LONGITUDE_LATITUDE, _EARTH_CENTRED = "OGC:CRS84", "EPSG:4978"
_EARTH_RADIUS = 6_378_000
# If a map's scale is off by less than this, as UTM's is, its lengths are used as they are, as a GIS
# does.
_TRUE_SCALE = 0.01
_N_DECIMALS = 10  # of a degree: 0.01 mm


@dataclass(frozen=True)
class Georeference:
    """The mapping from an image's pixels to places on Earth.

    Its methods take points as rows of x and y, in pixels from the image's top left corner.
    """

    crs: Any
    transform: Any  # from pixels to the map

    def locate_points(self, points: ArrayLike) -> Floats:
        """Return each point's longitude and latitude."""
        from rasterio import warp

        degrees = warp.transform(self.crs, _LONGITUDE_LATITUDE, *self._to_map(points).T)
        return np.transpose(degrees).round(_N_DECIMALS)

    def locate_outlines(self, outlines: list[Outline]) -> list[Outline]:
        """Convert outlines from pixels to longitude and latitude.

        A polygon that crosses the 180th meridian is split there.
        """
        # All points go in one call, since each call takes milliseconds to set up.
        rings = [ring for outline in outlines for polygon in outline for ring in polygon]
        ends = np.cumsum([len(ring) for ring in rings])
        located_rings = iter(np.split(self.locate_points(np.vstack(rings)), ends) if rings else [])
        located_outlines = []
        for outline in outlines:
            polygons = [[next(located_rings) for _ in polygon] for polygon in outline]
            is_split = any(np.ptp(polygon[0][:, 0]) > 180 for polygon in polygons)
            located_outlines.append(self._split_at_meridian(outline) if is_split else polygons)
        return located_outlines

    def _split_at_meridian(self, polygons: Outline) -> Outline:
        """Convert polygons from pixels to degrees, and cut them at the 180th meridian."""
        from rasterio import warp

        on_map = [[self._to_map(ring).tolist() for ring in rings] for rings in polygons]
        geometry = {"type": "MultiPolygon", "coordinates": on_map}
        in_degrees = warp.transform_geom(
            self.crs, _LONGITUDE_LATITUDE, geometry, precision=_N_DECIMALS
        )
        parts = (
            in_degrees["coordinates"]
            if in_degrees["type"] == "MultiPolygon"
            else [in_degrees["coordinates"]]
        )
        return [[*map(np.array, rings)] for rings in parts]

    def measure_pixels(self, points: ArrayLike) -> Floats:
        """Return the width, height and area of the pixel at each point, in metres on the ground."""
        from rasterio import warp

        corners = np.reshape(points, (-1, 1, 2)) + np.array([(0, 0), (1, 0), (0, 1)])
        xs, ys = self._to_map(corners).T
        on_ground = _measure_corners(warp.transform(self.crs, _EARTH_CENTRED, xs, ys, 0 * xs))
        if not self.crs.is_projected:
            return on_ground
        on_map = _measure_corners(self.crs.linear_units_factor[1] * np.array([xs, ys, 0 * xs]))
        is_true = np.isclose(on_map, on_ground, rtol=_TRUE_SCALE, atol=0)[:, :2]
        return np.where(is_true.all(axis=1, keepdims=True), on_map, on_ground)

    def _to_map(self, points: ArrayLike) -> Floats:
        """Convert points from pixels to the map's coordinate system."""
        matrix = np.reshape(self.transform[:6], (2, 3))
        return np.asarray(np.reshape(points, (-1, 2)) @ matrix[:, :2].T + matrix[:, 2])


def read_georeference(path: Path) -> Georeference | None:
    """Read a GeoTIFF's tags, or a world file with its .aux.xml. Return None if there is none."""
    with require_extra("runtime"):
        import rasterio
    if driver := _DRIVERS.get(path.suffix.lower()):
        with (
            # The file may be of another format than its name says.
            suppress(rasterio.errors.RasterioIOError),
            catch_warnings(action="ignore"),
            rasterio.open(path.absolute(), driver=driver) as file,
        ):
            if file.crs and _is_on_earth(file.crs) and not file.transform.is_identity:
                return Georeference(file.crs, file.transform)
    return None


def _is_on_earth(crs: Any) -> bool:
    """Return whether a coordinate system is a map of the Earth, and not, say, of Mars."""
    radius = re.search(r'SPHEROID\["[^"]*",([\d.]+)', crs.to_wkt())
    is_map = crs.is_projected or crs.is_geographic
    return bool(is_map and radius and math.isclose(float(radius[1]), _EARTH_RADIUS, rel_tol=0.01))


def read_pixel_metres(ref: ImageRef, size: tuple[int, int]) -> float | None:
    """Return the side in metres of the image's middle pixel, or None without a georeference."""
    if ref.path and (georeference := read_georeference(ref.path)):
        area = georeference.measure_pixels(np.divide(size, 2))[0, 2]
        return float(np.sqrt(area)) if 0 < area < np.inf else None
    return None


def _measure_corners(coordinates: ArrayLike) -> Floats:
    """Return each pixel's width, height and area from the x, y and z of three of its corners.

    The corners are the top left, the top right and the bottom left.
    """
    corners = np.transpose(coordinates).reshape(-1, 3, 3)
    across, down = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return np.asarray(np.linalg.norm([across, down, np.cross(across, down)], axis=2).T)
