"""Videos with what real ones have: gaps in time, a display matrix, pixels that are not square."""

import struct
from fractions import Fraction

import av
from PIL import Image

# MP4's matrix (a, b, c, d) shows the pixel (x, y) at (ax + cy, bx + dy), with y downwards.
ORIENTATIONS = {
    None: (1, 0, 0, 1),
    Image.Transpose.ROTATE_270: (0, 1, -1, 0),
    Image.Transpose.ROTATE_180: (-1, 0, 0, -1),
    Image.Transpose.ROTATE_90: (0, -1, 1, 0),
    Image.Transpose.FLIP_LEFT_RIGHT: (-1, 0, 0, 1),
    Image.Transpose.FLIP_TOP_BOTTOM: (1, 0, 0, -1),
    Image.Transpose.TRANSPOSE: (0, 1, 1, 0),
    Image.Transpose.TRANSVERSE: (0, -1, -1, 0),
}


def write_clip(path, images, stamps=None, stretch=1, codec="libx264"):
    """Five frames a second. An MP4 has its index first, so it plays when cut short."""
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 5, {"bf": "0", "preset": "ultrafast"})
        stream.width, stream.height = images[0].size
        stream.codec_context.sample_aspect_ratio = Fraction(stretch)
        for stamp, image in zip(stamps or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = stamp, Fraction(1, 5)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_displayed(path, images, turn, stretch):
    def matrix(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    before, header, after = (
        write_clip(path, images, stretch=stretch).read_bytes().partition(b"tkhd")
    )
    after = after.replace(matrix(*ORIENTATIONS[None]), matrix(*ORIENTATIONS[turn]), 1)
    path.write_bytes(before + header + after)
    return path


def packet_places(path):
    """Where each starts in the file, and its size."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]
