"""Read a large TIFF a window at a time, so that it need not fit in memory.

The module imports rasterio only on use, since loading GDAL would slow the start of every command.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cliquekit._io.errors import require_extra
from cliquekit._io.hashing import hash_stream
from cliquekit._io.limits import PIXEL_LIMIT, RASTER_PIXEL_LIMIT, LimitError
from cliquekit.vision.media import stacks
from cliquekit.vision.media.parts import Part
from cliquekit.vision.media.photos import UnreadableError
from cliquekit.vision.media.stretching import measure_range

LARGE_PIXELS = 25_000_000  # a smaller TIFF is decoded whole, like any photo
_CACHE_BYTES = 256 * 2**20  # GDAL would take a twentieth of the machine's memory
# An image of over 8 bits is shrunk to this side to measure its range of values.
_SAMPLE_SIDE = 2048
_STRIP_PIXELS = 16_000_000


class Raster:
    """An open TIFF. Several threads may read it."""

    def __init__(self, dataset: Any) -> None:
        self.size: tuple[int, int] = dataset.width, dataset.height
        self._dataset, self._lock = dataset, threading.RLock()
        kinds = [band.name for band in dataset.colorinterp]
        self._bands = [1, 2, 3] if len(kinds) - kinds.count("alpha") >= 3 else [1]
        if {"red", "green", "blue"} <= {*kinds}:
            self._bands = [kinds.index(kind) + 1 for kind in ("red", "green", "blue")]
        self._has_palette = kinds[0] == "palette"
        self._is_deep = dataset.dtypes[0] != "uint8" and not self._has_palette
        # In an 8-bit image, pixels that have the no-data value stay as they are, as in a small
        # TIFF.
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        self._has_mask = "per_dataset" in flags or (self._is_deep and "nodata" in flags)

    def read_part(self, part: Part) -> Image.Image:
        """Return the part in RGB. What is transparent or has no data is white."""
        values, is_valid = self._read_values(part, "nearest" if self._has_palette else "average")
        if self._has_palette:
            values = self._palette[values[..., 0]]
        elif self._is_deep:
            offset, gain = self._offset_and_gain
            values = np.rint((np.nan_to_num(values.astype(np.float32)) + offset) * gain)
        pixels = np.where(is_valid, values.clip(0, 255).astype(np.uint8), np.uint8(255))
        image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0]).convert("RGB")
        return image.resize(part.size, Image.Resampling.BICUBIC)

    def read_whole(self) -> Image.Image:
        """Return the whole image in RGB.

        Raise UnreadableError if it exceeds the limit on pixels.
        """
        try:
            PIXEL_LIMIT.check(self.size[0] * self.size[1])
        except LimitError as error:
            raise UnreadableError(str(error)) from None
        return self.read_part(Part.from_corners((0, 0, *self.size)))

    def hash_pixels(self) -> str:
        """Hash the size and pixels strip by strip, to the same hash as if decoded whole."""
        width, height = self.size
        step = max(_STRIP_PIXELS // width, 1)
        strips = (
            Part.from_corners((0, y, width, min(y + step, height))) for y in range(0, height, step)
        )
        return hash_stream(
            chain([self.size], (self.read_part(strip).tobytes() for strip in strips))
        )

    @cached_property
    def _offset_and_gain(self) -> tuple[float, float]:
        """The offset and gain that bring the values to 0 to 255.

        All windows share them, or an object would look different in each.
        """
        values, is_valid = self._read_values(
            Part.from_corners((0, 0, *self.size), _SAMPLE_SIDE), "nearest"
        )
        valid_values = np.nan_to_num(
            np.where(is_valid, values, 0).astype(np.float32), posinf=0, neginf=0
        )
        return measure_range(valid_values, is_whole_numbers=values.dtype.kind != "f")

    @cached_property
    def _palette(self) -> NDArray[np.uint8]:
        with self._lock_for_reading():
            return np.array([*self._dataset.colormap(1).values()], np.uint8)[:, :3]

    def _read_values(self, part: Part, resampling: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Return a part's raw values, and where they are valid.

        They are shrunk to `part.size`, but never enlarged.
        """
        from rasterio.enums import Resampling

        left, top, right, bottom = part.xyxy
        shape = min(part.size[1], bottom - top), min(part.size[0], right - left)
        options = {"window": ((top, bottom), (left, right)), "out_shape": shape}
        with self._lock_for_reading():
            values = self._dataset.read(self._bands, resampling=Resampling[resampling], **options)
            mask = self._dataset.read_masks(self._bands, **options) if self._has_mask else None
        is_valid = np.ones((1, 1), bool) if mask is None else mask.any(axis=0)
        return values.transpose(1, 2, 0), is_valid[..., None]

    @contextmanager
    def _lock_for_reading(self) -> Iterator[None]:
        """Lock the file, cap GDAL's cache, and turn rasterio's errors into UnreadableError."""
        import rasterio

        try:
            with self._lock, rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
                yield
        except rasterio.errors.RasterioError as error:
            raise UnreadableError("the file is damaged, or cut short") from error


def open_raster(path: Path | None) -> Raster | None:
    """Open a large, upright TIFF of one page. Return None for any other file."""
    if path is None or not (size := stacks.read_plain_size(path)):
        return None
    if size[0] * size[1] <= LARGE_PIXELS:
        return None
    with suppress(OSError):  # decoding will report the error
        status = path.stat()
        return _open_raster(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns))
    return None


@lru_cache(maxsize=2)  # an open file keeps the blocks that neighbouring windows share
def _open_raster(path: Path, _stamp: tuple[int, ...]) -> Raster:
    """Open a TIFF with rasterio, and check its size. `_stamp` serves only as the cache's key."""
    with require_extra("runtime"):
        import rasterio
    # With its folder hidden, GDAL opens no overview or mask beside it, which could name any host.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), catch_warnings(action="ignore"):
        dataset = rasterio.open(path, driver="GTiff")
    try:
        RASTER_PIXEL_LIMIT.check(dataset.width * dataset.height)
        PIXEL_LIMIT.check(max(rows * columns for rows, columns in dataset.block_shapes))
    except LimitError as error:
        raise UnreadableError(str(error)) from None
    return Raster(dataset)
