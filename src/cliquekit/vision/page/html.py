"""Render the page as one HTML file, with its style and scripts inside."""

import base64
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import jinja2

_PACKAGE = "cliquekit.vision.page"


def render_page(start: dict[str, Any], *, nonce: str = "") -> bytes:
    """Return the page's HTML.

    `start` is the data that the scripts begin with: the `Start` of scripts/types.d.ts. `nonce`
    marks the scripts and styles as allowed by the server's content security policy.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html")
    modules = _build_import_map(files(_PACKAGE) / "scripts", "page")
    return page.render(start=start, modules=modules, nonce=nonce).encode()


def _build_import_map(folder: Traversable, prefix: str) -> dict[str, str]:
    """Return an import map from `prefix/path.js` to a data URL, for every script in a folder.

    Data URLs are used because a page that is opened as a file may not import other files.
    """
    urls: dict[str, str] = {}
    for file in sorted(folder.iterdir(), key=str):
        name = f"{prefix}/{file.name}"
        if file.is_dir():
            urls |= _build_import_map(file, name)
        elif file.name.endswith(".js"):
            encoded = base64.b64encode(file.read_bytes() + f"//# sourceURL={name}".encode())
            urls[name] = f"data:text/javascript;base64,{encoded.decode()}"
    return urls
