"""Downloading and loading a network in the background, so that the page can say how far it is."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Generic, TypeVar

from cliquekit._io.errors import ModelError, needing_extra
from cliquekit.vision.review.jobs import Jobs, Send

_Network = TypeVar("_Network")

MAX_SILENT_SECONDS = 60  # of a download that brings no byte
_ANSWER_SECONDS = 1


class NotReadyError(Exception):
    """The network is still on its way. The message says what is happening."""


class Loader(Generic[_Network]):
    """Loads a network on first use. After a failure, the next use tries again."""

    def __init__(self, names: Sequence[str], load: Callable[[], _Network]) -> None:
        self._names, self._load, self._lock = names, load, threading.Lock()
        self._loading: Future[_Network] | None = None
        self._step = ""

    def get(self, *, waits: bool = False) -> _Network:
        """Return the network. Unless it `waits`, raise NotReadyError after a second."""
        with self._lock:
            if (loading := self._loading) is None:
                loading = self._loading = Future()
                self._step = "Loading the network"
                threading.Thread(target=self._run, args=(loading,), daemon=True).start()
        if not wait([loading], None if waits else _ANSWER_SECONDS).done:
            raise NotReadyError(self._step)
        if loading.exception():
            self._loading = None
        return loading.result()

    def _run(self, loading: Future[_Network]) -> None:
        try:
            for name in self._names:
                self._download(name)
            self._step = "Loading the network"
            loading.set_result(self._load())
        except Exception as error:
            loading.set_exception(error)

    def _download(self, name: str) -> None:
        """Download a model in another process, since only that can be stopped if it hangs."""
        with needing_extra("vision"):
            from cliquekit.vision.models import hub
        if hub.is_downloaded(name):
            return
        jobs, n_bytes, deadline = Jobs(), -1, 0.0
        status = jobs.start("Download", partial(_download_model, name), lambda _: None)
        while status.state == "running":
            # Until the process has started, its silence says nothing about the connection.
            if (now := hub.count_stored_bytes(name)) != n_bytes or not status.has_results:
                n_bytes, deadline = now, time.monotonic() + MAX_SILENT_SECONDS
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
    from cliquekit.vision.models import hub

    send("started")
    hub.download_model(name)
    return ""
