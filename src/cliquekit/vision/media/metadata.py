"""Remove a photo's metadata, where possible without decoding or recompressing it."""

import io
import re
from pathlib import Path
from typing import Any

from PIL import Image

from cliquekit.vision.media import photos
from cliquekit.vision.media.tiff_stripping import strip_tiff

# Within compressed data, 0xFF is followed by 0 or a restart marker. Anything else starts a segment.
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_END, _COMMENT, _APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
_START_OF_SCAN = 0xDA
_PROFILE = b"ICC_PROFILE\0"
_PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP sBIT pHYs cICP".split()
_PERSONAL_KEYS = {"exif", "xmp", "comment", "photoshop", "extension"}
# The width, the height and, unless it is black and white, the greatest value, amid comments.
_PPM_HEADER = re.compile(rb"P[2356](?:(?:\s|#[^\r\n]*+)+\d+){3}|P[14](?:(?:\s|#[^\r\n]*+)+\d+){2}")
_BEST_QUALITY: dict[str, dict[str, Any]] = {
    **{kind: {"quality": 95} for kind in ("JPEG", "AVIF", "HEIF")},
    "WEBP": {"lossless": True},
}


def copy_without_metadata(path: Path, pixels: Image.Image) -> bytes:
    """Return the bytes of a photo's file without personal metadata, upright and in its format.

    `pixels` is the decoded photo. It is encoded afresh only if the file must be turned upright, or
    has metadata in another format than JPEG, PNG, TIFF or PPM.
    """
    with photos.open_photo(path) as image:
        file_format = image.format
        has_metadata = bool(image.getexif() or image.info.keys() & _PERSONAL_KEYS)
    file_format = "JPEG" if file_format == "MPO" else file_format
    if photos.read_orientation(path) == 1:
        if file_format in ("JPEG", "PNG"):
            return (strip_jpeg if file_format == "JPEG" else _strip_png)(path.read_bytes())
        if file_format == "TIFF" and (tiff := strip_tiff(path)):
            return tiff
        if file_format == "PPM" and (header := _PPM_HEADER.match(ppm := path.read_bytes())):
            return re.sub(rb"#[^\r\n]*", b"", header[0]) + ppm[header.end() :]
        if not has_metadata:
            return path.read_bytes()
    pixels.save(file := io.BytesIO(), file_format, **_BEST_QUALITY.get(str(file_format), {}))
    return file.getvalue()


def _strip_png(png: bytes) -> bytes:
    """Return a PNG file with only the chunks that describe its pixels and their colours."""
    parts, position = [png[:8]], 8
    while position < len(png) and parts[-1][4:8] != b"IEND":
        end = position + 12 + int.from_bytes(png[position : position + 4])
        if png[position + 4 : position + 8] in _PNG_CHUNKS:
            parts.append(png[position:end])
        position = end
    return b"".join(parts)


def strip_jpeg(jpeg: bytes, *, keep_headers: bool = True) -> bytes:
    """Return a JPEG file with only the segments that decide its pixels and their colours.

    EXIF, XMP, IPTC, comments, thumbnails and whatever follows the image, such as a motion photo's
    video, may all hold a position, a name or a serial number. Without `keep_headers`, the JFIF
    header and the colour profile go too, since photo managers rewrite those.
    """
    parts, position, is_in_scan = [jpeg[:2]], 2, False
    while marker := _MARKER.search(jpeg, position):
        kind, start = marker[1][0], marker.start()
        if is_in_scan:
            parts.append(jpeg[position:start])
        if kind == _END:
            return b"".join([*parts, marker[0]])
        position = marker.end() + int.from_bytes(jpeg[start + 2 : start + 4])
        segment, is_in_scan = jpeg[start:position], kind == _START_OF_SCAN
        if kind == 0xE0 and segment.startswith(b"JFIF\0", 4) and keep_headers:
            parts.append(b"\xff\xe0\0\x10" + segment[4:16] + b"\0\0")  # with no thumbnail
        elif (
            (kind != _COMMENT and kind not in _APPLICATIONS)
            or (kind == 0xEE and segment.startswith(b"Adobe", 4))  # it names the colour space
            or (kind == 0xE2 and segment.startswith(_PROFILE, 4) and keep_headers)
        ):
            parts.append(segment)
    return b"".join([*parts, jpeg[position:]])
