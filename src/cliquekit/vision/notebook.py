"""Show a result in a notebook as pictures, or convert it for pandas or supervision."""

import base64
import html
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from cliquekit._io.errors import MissingExtraError, require_extra
from cliquekit.vision import masks
from cliquekit.vision.arrays import Bools
from cliquekit.vision.drawing import draw_boxes
from cliquekit.vision.labels.records import (
    Box,
    LabelledImage,
    Labels,
    locate_image,
    summarise_classes,
)
from cliquekit.vision.media import photos
from cliquekit.vision.media.images import decode_all, shrink_large

_N_SHOWN, _SIDE, _INCHES = 8, 640, 3.5
_COLUMNS = {
    **{"image": int, "path": object, "frame": "Int64", "width": int, "height": int},
    **{"object": int, "name": object, **dict.fromkeys(("x1", "y1", "x2", "y2", "score"), float)},
    **{"present": bool, "checked": bool, "done": bool, "track": "Int64"},
}


def to_html(labels: Labels) -> str:
    """Return the HTML for Jupyter: a summary, any warnings, and a few images with their boxes."""
    lines = [f"<b>{len(labels.images):,} images</b>", *map(html.escape, summarise_classes(labels))]
    lines += [html.escape(f"Warning: {warning}") for warning in labels.warnings]
    figures = (
        '<figure style="margin: 0; width: 220px; overflow-wrap: anywhere"><img alt="" width="220" '
        f'src="data:image/jpeg;base64,{base64.b64encode(photos.make_thumbnail(picture)).decode()}">'
        f"<figcaption>{html.escape(title)}</figcaption></figure>"
        for title, picture in _draw_samples(labels, _N_SHOWN)
    )
    row = f'<div style="display: flex; flex-wrap: wrap; gap: 8px">{"".join(figures)}</div>'
    return f"<p>{'<br>'.join(lines)}</p>{row}"


def to_figure(labels: Labels, max_images: int) -> Any:
    """Return a matplotlib figure of up to `max_images` images with their boxes."""
    with require_extra("plot"):
        from matplotlib import pyplot
    pictures = [*_draw_samples(labels, max_images)]
    n_columns = min(max(len(pictures), 1), 4)
    n_rows = max(math.ceil(len(pictures) / n_columns), 1)
    size = _INCHES * n_columns, 0.85 * _INCHES * n_rows
    figure = pyplot.figure(figsize=size, layout="constrained")
    for number, (title, picture) in enumerate(pictures, start=1):
        axes = figure.add_subplot(n_rows, n_columns, number)
        axes.imshow(picture)
        axes.set_title(title[-40:], fontsize="small", parse_math=False)
        axes.set_axis_off()
    return figure


def to_table(labels: Labels) -> Any:
    """Return a pandas DataFrame with a row for each box."""
    import pandas as pd

    rows = [
        (
            *(index, image.path, image.frame, image.width, image.height),
            *(box.object, labels.names[box.object], *box.xyxy, box.score),
            *(box.present, box.checked, image.done, box.track),
        )
        for index, image in enumerate(labels.images)
        for box in image.boxes
    ]
    return pd.DataFrame(rows, columns=[*_COLUMNS]).astype(_COLUMNS)


def to_supervision(labels: Labels) -> list[Any]:
    """Return a `supervision.Detections` of each image's present boxes."""
    try:
        import supervision
    except ModuleNotFoundError as error:
        raise MissingExtraError("this needs supervision: pip install supervision") from error

    def convert_image(image: LabelledImage) -> Any:
        boxes = [box for box in image.boxes if box.present]
        has_masks, has_tracks = any(b.mask for b in boxes), any(b.track is not None for b in boxes)
        return supervision.Detections(
            xyxy=np.array([box.xyxy for box in boxes], float).reshape(-1, 4),
            mask=np.array([_decode_box_mask(box, image) for box in boxes]) if has_masks else None,
            confidence=np.array([box.score for box in boxes], float),
            class_id=np.array([box.object for box in boxes], int),
            tracker_id=np.array([-1 if b.track is None else b.track for b in boxes])
            if has_tracks
            else None,
            data={"class_name": np.array([labels.names[box.object] for box in boxes], str)},
        )

    return [*map(convert_image, labels.images)]


def _decode_box_mask(box: Box, image: LabelledImage) -> Bools:
    """Return a box's mask at the image's size. A box that has no mask is filled in whole."""
    if box.mask:
        return masks.decode_mask(box.mask)
    left, top, right, bottom = map(round, box.xyxy)
    pixels = np.zeros((image.height, image.width), bool)
    pixels[top:bottom, left:right] = True
    return pixels


def _draw_samples(labels: Labels, n_wanted: int) -> Iterator[tuple[str, Image.Image]]:
    """Yield a title and a drawing for up to `n_wanted` images, evenly spaced in the collection.

    If a photo cannot be read, its boxes are drawn on grey.
    """
    indices = np.linspace(0, len(labels.images) - 1, min(n_wanted, len(labels.images))).astype(int)
    images = [labels.images[index] for index in indices]
    decoded_images = decode_all(
        shrink_large(locate_image(labels, image), _SIDE) for image in images
    )
    for index, image, pixels in zip(indices, images, decoded_images, strict=True):
        backdrop = pixels if isinstance(pixels, Image.Image) else Image.new("RGB", (1, 1), "grey")
        title = (image.path or f"image {index + 1}").encode(errors="replace").decode()
        title += "" if image.frame is None else f", frame {image.frame}"
        yield title, draw_boxes(backdrop, image, labels.names, _SIDE)
