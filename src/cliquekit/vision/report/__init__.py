"""report.html: one offline file in which a person reviews and corrects the boxes."""

import base64
from typing import Any

import jinja2
from PIL import Image

from cliquekit.vision.features.stages import thumbnail
from cliquekit.vision.media import decode_all
from cliquekit.vision.result import Discovery

MARK = b'<meta name="generator" content="cliquekit">'


def render(found: Discovery, stored: dict[str, Any]) -> str:
    """`stored` is the content of result.json, which the page edits and offers for download."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    cards = zip(found.images, _data_urls(found), strict=True)
    return templates.get_template("page.html").render(found=found, stored=stored, cards=cards)


def _data_urls(found: Discovery) -> list[str | None]:
    """None stands for a photo that has gone since the result was made."""
    lacking = [image for image in found.images if image.thumbnail is None]
    for image, pixels in zip(lacking, decode_all(map(found.picture_of, lacking)), strict=True):
        if isinstance(pixels, Image.Image):
            image.thumbnail = thumbnail(pixels)
    return [
        f"data:image/jpeg;base64,{base64.b64encode(image.thumbnail).decode()}"
        if image.thumbnail
        else None
        for image in found.images
    ]
