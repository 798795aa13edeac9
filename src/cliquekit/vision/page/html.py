"""The page as one file, with its style and scripts."""

import base64
from importlib.resources import files
from typing import Any

import jinja2

_PACKAGE = "cliquekit.vision.page"


def render(start: dict[str, Any], *, nonce: str = "") -> bytes:
    """`start` is what the scripts begin with: the `Start` of scripts/types.d.ts."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html")
    return page.render(start=start, modules=_modules(), nonce=nonce).encode()


def _modules() -> dict[str, str]:
    """An import map of data URLs, since a page that is opened as a file may import no other."""
    urls = {}
    for file in sorted((files(_PACKAGE) / "scripts").iterdir(), key=str):
        if file.name.endswith(".js"):
            source = file.read_bytes() + f"//# sourceURL={file.name}".encode()
            encoded = base64.b64encode(source).decode()
            urls[f"page/{file.name}"] = f"data:text/javascript;base64,{encoded}"
    return urls
