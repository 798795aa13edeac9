"""Define `cliquekit review`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cliquekit._io import defaults
from cliquekit._io.errors import require_extra
from cliquekit.cli import options, terminal


def review(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A result; with -o, a data set, photos or a video."),
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="OUT", help="Folder for the labels.")
    ] = None,
    images: options.Photos = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Default: the last one, or a free one."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", metavar="", help="Only print the address.")
    ] = False,
    fps: Annotated[
        float | None,
        typer.Option(
            metavar="N", help=f"Video frames per second. Default: the result's, or {defaults.FPS}."
        ),
    ] = None,
    device: options.Device = defaults.DEVICE,
    cache_dir: options.CacheDir = None,
) -> None:
    """Draw and correct boxes in the browser, teach a detector with them, and export."""
    with require_extra("vision"):
        from cliquekit.vision.review.server import open_server
        from cliquekit.vision.review.tasks import Options

    if out:
        options.check_writable(out)
    with open_server(path, out, port, fps, Options(device, cache_dir), images or ()) as server:
        print(server.address, flush=True)
        terminal.print_notice(
            f"Edits are saved to {server.path} as you go. Ctrl-C stops the server."
        )
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()
