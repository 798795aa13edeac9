"""Download and load a network in the background, so that the page can show the progress."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Generic, TypeVar

from cliquekit._io.errors import ModelError, require_extra
from cliquekit.vision.review.jobs import Jobs, Send

_Network = TypeVar("_Network")

MAX_SILENT_SECONDS = 60  # a download that brings no byte for this long is given up
_ANSWER_SECONDS = 1  # how long a request waits for the network


class NotReadyError(Exception):
    """The network is still being downloaded or loaded. The message names the current step."""


class Loader(Generic[_Network]):
    """Loads a network on first use. After a failure, the next use tries again."""

    def __init__(self, names: Sequence[str], load: Callable[[], _Network]) -> None:
        """Take the names of the models to download, and the function that then loads them."""
        self._names, self._load, self._lock = names, load, threading.Lock()
        self._loading: Future[_Network] | None = None
        self._step = ""

    def get(self, *, waits: bool = False) -> _Network:
        """Return the network, and start loading it if this is the first call.

        If it is not ready within a second, raise NotReadyError. With `waits`, block until it is.
        """
        with self._lock:
            if (loading := self._loading) is None:
                loading = self._loading = Future()
                self._step = "Loading the network"
                threading.Thread(
                    target=self._download_and_load, args=(loading,), daemon=True
                ).start()
        if not wait([loading], None if waits else _ANSWER_SECONDS).done:
            raise NotReadyError(self._step)
        if loading.exception():
            self._loading = None
        return loading.result()

    def _download_and_load(self, loading: Future[_Network]) -> None:
        """Download the models and load the network. Put it, or the error, into the future."""
        try:
            for name in self._names:
                self._download(name)
            self._step = "Loading the network"
            loading.set_result(self._load())
        except Exception as error:
            loading.set_exception(error)

    def _download(self, name: str) -> None:
        """Download a model unless it is on disk. Raise ModelError if that fails or stalls.

        The download runs in another process, since a thread that hangs cannot be stopped.
        """
        with require_extra("vision"):
            from cliquekit.vision.models import hub
        if hub.is_downloaded(name):
            return
        jobs, n_bytes, deadline = Jobs(), -1, 0.0
        status = jobs.start("Download", partial(_download_model, name), lambda _: None)
        while status.state == "running":
            # The deadline moves on with each new byte, and while the process is still starting.
            if (n_stored := hub.count_stored_bytes(name)) != n_bytes or not status.has_results:
                n_bytes, deadline = n_stored, time.monotonic() + MAX_SILENT_SECONDS
            self._step = f"Downloading {name}, on first use only: {n_bytes / 1e6:.0f} MB so far"
            if time.monotonic() > deadline:
                jobs.cancel()
                raise ModelError(
                    f"the download of {name} has brought nothing for {MAX_SILENT_SECONDS} s. "
                    f"Check the internet connection and try again, or {hub.advise_on_copying(name)}"
                )
            time.sleep(0.2)
        if status.state == "failed":
            raise ModelError(status.message)


def _download_model(name: str, send: Send) -> str:
    """Download a model, as a job's task. First tell the server that the process has started."""
    from cliquekit.vision.models import hub

    send("started")
    hub.download_model(name)
    return ""
