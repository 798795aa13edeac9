"""The page as one file, with its style and scripts."""

import base64
from importlib.resources import files
from importlib.resources.abc import Traversable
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
    modules = _map_modules(files(_PACKAGE) / "scripts", "page")
    return page.render(start=start, modules=modules, nonce=nonce).encode()


def _map_modules(folder: Traversable, prefix: str) -> dict[str, str]:
    """Return an import map of data URLs. A page that is opened as a file may import no other."""
    urls: dict[str, str] = {}
    for file in sorted(folder.iterdir(), key=str):
        name = f"{prefix}/{file.name}"
        if file.is_dir():
            urls |= _map_modules(file, name)
        elif file.name.endswith(".js"):
            encoded = base64.b64encode(file.read_bytes() + f"//# sourceURL={name}".encode())
            urls[name] = f"data:text/javascript;base64,{encoded.decode()}"
    return urls
