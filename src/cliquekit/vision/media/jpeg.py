"""Taking the metadata out of a JPEG file, without decoding or recompressing it."""

import re

# Within compressed data, 0xFF is followed by 0 or a restart marker. Anything else starts a segment.
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_END, _COMMENT, _APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
_START_OF_SCAN = 0xDA
_PROFILE = b"ICC_PROFILE\0"


def strip_metadata(jpeg: bytes, *, keep_headers: bool = True) -> bytes:
    """Keep only what decides the pixels and their colours.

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
