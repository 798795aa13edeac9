"""Open a result, and serve the editor for it on the loopback address."""

import asyncio
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.labels.records import locate_image
from cliquekit.vision.review import opening
from cliquekit.vision.review.guard import Guard
from cliquekit.vision.review.jobs import Jobs
from cliquekit.vision.review.ports import HOST, open_listener
from cliquekit.vision.review.routes import Routes
from cliquekit.vision.review.store import Store
from cliquekit.vision.review.tasks import Options


class Server:
    """The editor's web server, whose `address` has a new secret token at each start.

    Its socket listens from the start, so a browser may open `address` before `run` is called.
    """

    def __init__(self, store: Store, jobs: Jobs, listener: socket.socket, options: Options) -> None:
        token = secrets.token_urlsafe(24)
        self.path, self._listener = store.path, listener
        self.address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        app = Guard(Routes(store, jobs, options).build_app(), token)
        config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, log_level="error")
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Serve requests until `stop` is called or Ctrl-C is pressed."""
        # On Windows, uvicorn's own choice of loop prints a traceback for each dropped connection.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self._uvicorn.serve([self._listener]))

    def stop(self) -> None:
        self._uvicorn.should_exit = True


@contextmanager
def open_server(
    input_path: Path,
    out: Path | None,
    port: int | None,
    fps: float | None,
    options: Options,
    images: Sequence[Path] = (),
) -> Iterator[Server]:
    """Open or create a result, and yield a server for it that is ready to `run`.

    `opening.open_locked_result` explains the paths. On exit, any job is cancelled and all edits
    are written.
    """
    extractor = Extractor([], Cache(options.cache_dir), Resources(options.device))
    locked_result = opening.open_locked_result(input_path, out, fps, extractor, images)
    with locked_result as path, open_listener(path, port) as listener:
        jobs, store = Jobs(), Store(path)
        if _has_newer_photo(store):
            store.relink()
        try:
            yield Server(store, jobs, listener, options)
        finally:
            jobs.close()
            store.close()


def _has_newer_photo(store: Store) -> bool:
    """Whether any image's file was modified after the result was last written."""
    paths = {locate_image(store.labels, image).path for image in store.labels.images}
    written = store.path.stat().st_mtime
    return any(path and path.is_file() and path.stat().st_mtime > written for path in paths)
