"""report.html: every image with its box, in one file that works offline."""

import base64
import io
from typing import TYPE_CHECKING

import jinja2

from cliquekit.vision import media

if TYPE_CHECKING:
    from cliquekit.vision.result import Discovery

_THUMBNAIL_SIDE = 480


def render(found: "Discovery") -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    cards = [
        {"image": image, "number": number, "thumbnail": _thumbnail(found.source_of(image))}
        for number, image in enumerate(found.images, start=1)
    ]
    return templates.get_template("report.html").render(found=found, cards=cards)


def _thumbnail(source: media.Source | None) -> str | None:
    """Return a data URL, or None if the photo has gone since the result was made."""
    if source is None:
        return None
    try:
        image = media.decode(source)
    except media.UnreadableImageError:
        return None
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80, comment=b"")
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
