"""Read a TIFF of over 8 bits whose channels lie in separate planes, which Pillow reads wrongly.

The module imports rasterio only on use, since loading GDAL would slow the start of every command.
"""

from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin

from cliquekit._io.errors import require_extra

_TAG = ExifTags.Base
_SEPARATE = 2  # in PlanarConfiguration
_CMYK = 5  # in PhotometricInterpretation
_PREMULTIPLIED_ALPHA, _PLAIN_ALPHA = 1, 2  # in ExtraSamples


def has_deep_planes(image: Image.Image) -> bool:
    """Return whether an opened file, not yet loaded, has separate planes of over 8 bits."""
    return bool(
        isinstance(image, TiffImagePlugin.TiffImageFile)
        and image.tile
        and image.tag_v2.get(_TAG.PlanarConfiguration) == _SEPARATE
        and image.tag_v2.get(_TAG.SamplesPerPixel, 1) > 1
        and image.tag_v2.get(_TAG.BitsPerSample, (1,))[0] > 8
    )


def read_pixels(path: Path, image: Image.Image) -> NDArray[Any]:
    """Return the grey, RGB or RGBA pixels, as stored, of the page that `image` has open.

    Three or more bands give their first three as the colours, as in a large TIFF.
    """
    assert isinstance(image, TiffImagePlugin.TiffImageFile)
    with require_extra("runtime"):
        import rasterio
    # GTIFF_RAW keeps GDAL from converting CMYK to 8 bits, and GTIFF_DIR chooses the page.
    name = f"GTIFF_RAW:GTIFF_DIR:{image.tell() + 1}:{path.absolute()}"
    with (
        # With its folder hidden, GDAL opens no file beside it, which could name any host.
        rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"),
        catch_warnings(action="ignore"),
        rasterio.open(name, driver="GTiff") as file,
    ):
        try:
            pixels: NDArray[Any] = file.read(file.indexes[:4]).transpose(1, 2, 0)
        except rasterio.errors.RasterioError as error:
            raise OSError("the file is damaged, or cut short") from error
    if image.tag_v2.get(_TAG.PhotometricInterpretation) == _CMYK:
        light = 1 - pixels / np.float32(np.iinfo(pixels.dtype).max)
        return np.asarray(light[..., :3] * light[..., 3:])
    if pixels.shape[2] < 3:
        return pixels[..., 0]
    first_extra = image.tag_v2.get(_TAG.ExtraSamples, (0,))[0]
    if first_extra == _PREMULTIPLIED_ALPHA:
        alpha = np.maximum(pixels[..., 3:], 1)
        pixels[..., :3] = np.minimum(pixels[..., :3] * (alpha.max() / alpha), 2**16 - 1)
    return pixels if first_extra in (_PREMULTIPLIED_ALPHA, _PLAIN_ALPHA) else pixels[..., :3]
