"""report.html: an offline page on which a person reviews and corrects the boxes."""

from typing import Any

import jinja2

from cliquekit.vision.result import Discovery

MARK = b'<meta name="generator" content="cliquekit">'


def render(found: Discovery, stored: dict[str, Any], thumbnails: list[str | None]) -> str:
    """`stored` is the content of result.json, which the page edits and offers for download."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html")
    return page.render(found=found, stored=stored, thumbnails=thumbnails)
