"""Write report.html, which works offline and reveals no path of the machine that wrote it."""

import json
import re
from pathlib import Path, PurePath, PurePosixPath

from cliquekit._io.atomic import write_atomically
from cliquekit._io.hashing import hash_values
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels import file
from cliquekit.vision.labels.ownership import mark_checked, reconcile_marks, stamp_checksum
from cliquekit.vision.labels.records import Labels
from cliquekit.vision.page import html
from cliquekit.vision.page.thumbnails import make_thumbnail_urls

REPORT_NAME = "report.html"
_ROOT_SCRIPT = "report-root.js"
_KEY = re.compile(rb'<meta name="cliquekit-collection" content="(\w+)">')
_GENERATOR = b'<meta name="generator" content="cliquekit"'


def write_report(labels: Labels, earlier: Labels | None, folder: Path, cache: Cache | None) -> None:
    """Write the report of `labels` into `folder`.

    `earlier` is the result that the folder held before, if any. It decides whether the edits that a
    browser has stored for the old report carry over.
    """
    labels = reconcile_marks(labels)
    labels.images = [stamp_checksum(mark_checked(image)) for image in labels.images]
    stored = file.encode_header(labels)
    stored["images"] = [file.encode_image(image, labels) for image in labels.images]
    stored["root"] = _hide_root(labels.root, folder)
    stored["settings"] = {
        key: PurePath(value).name
        if key in ("proposer", "embedder") and Path(value).anchor
        else value
        for key, value in stored["settings"].items()
    }
    if rounds := stored["settings"].get("rounds"):  # their warnings may name files
        stored["settings"]["rounds"] = [scores | {"warnings": []} for scores in rounds]
    report = {
        "result": stored,
        "version": hash_values(json.dumps(stored).encode()),
        "thumbnails": make_thumbnail_urls(labels, folder, cache),
        "root_script": _ROOT_SCRIPT if (folder / _ROOT_SCRIPT).exists() else None,
    }
    key = _choose_key(folder / REPORT_NAME, labels, earlier)
    write_atomically(folder / REPORT_NAME, html.render_page({"key": key, "report": report}))


def _hide_root(root: Path | None, folder: Path) -> str | None:
    """Return the photos' folder as the report may state it, relative to the report's `folder`.

    A path that names more than one folder could reveal private names when the report is shared. It
    is written to a script beside the report instead, and "." is returned.
    """
    relative = None if root is None else file.make_relative(root, folder)
    if relative is None or sum(part != ".." for part in PurePosixPath(relative).parts) <= 1:
        (folder / _ROOT_SCRIPT).unlink(missing_ok=True)
        return relative
    write_atomically(folder / _ROOT_SCRIPT, f"var photosRoot = {json.dumps(relative)};\n".encode())
    return "."


def _choose_key(path: Path, labels: Labels, earlier: Labels | None) -> str:
    """Return the key under which browsers store the edits made in the report at `path`.

    A report takes over the key of the one that it replaces, if the two share a photo. An existing
    page that has no key is renamed and kept, since its edits could not be reached otherwise.
    """
    hashes = _list_hashes(labels)
    if path.exists():
        page = path.read_bytes()
        if not (key := _KEY.search(page)):
            is_report = _GENERATOR in page
            reason = "may have edits in your browser" if is_report else "is someone's own page"
            file.back_up_file(path, "earlier" if is_report else "edited", reason)
        elif earlier is not None and hashes & _list_hashes(earlier):
            return key[1].decode()
    return hash_values(sorted(hashes))


def _list_hashes(labels: Labels) -> set[str]:
    """Return the hashes that identify the result's images."""
    return {image.pixel_hash or image.content for image in labels.images}
