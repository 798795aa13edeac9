"""report.html, which works offline."""

from pathlib import Path
from typing import Any

import jinja2

from cliquekit._io.atomic import write_atomically
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels import LabelledCollection
from cliquekit.vision.review.thumbnails import thumbnail_urls

_MARK = b'<meta name="generator" content="cliquekit">'


def is_report(path: Path) -> bool:
    return _MARK in path.read_bytes()


def write(
    found: LabelledCollection, stored: dict[str, Any], path: Path, cache: Cache | None
) -> None:
    """`stored` is the content of result.json, which the page edits and offers for download."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    thumbnails = thumbnail_urls(found, path.parent, cache)
    page = templates.get_template("page.html").render(
        found=found, stored=stored, thumbnails=thumbnails
    )
    write_atomically(path, page.encode(errors="replace"))
