"""report.html, which works offline."""

import json
from pathlib import Path
from typing import Any

from cliquekit._io.atomic import write_atomically
from cliquekit._io.hashing import value_hash
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels import LabelledCollection
from cliquekit.vision.page import html
from cliquekit.vision.page.thumbnails import thumbnail_urls

_MARK = b'<meta name="generator" content="cliquekit"'


def is_report(path: Path) -> bool:
    return _MARK in path.read_bytes()


def write(
    found: LabelledCollection, stored: dict[str, Any], path: Path, cache: Cache | None
) -> None:
    """`stored` is the content of result.json, which the page edits and offers for download."""
    report = {
        "result": stored,
        "thumbnails": thumbnail_urls(found, path.parent, cache),
        "photos": found.root and found.root.absolute().as_uri(),
    }
    # The browser keeps edits under this key, so that they meet only the boxes that they were for.
    key = value_hash(json.dumps(stored).encode())
    write_atomically(path, html.render({"key": key, "report": report}))
