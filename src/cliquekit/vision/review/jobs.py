"""One long job at a time, in another process, so that it can be cancelled at any moment.

After a job that finishes, its process waits for the next one, which spares that the imports.
"""

import logging
import multiprocessing
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from cliquekit._io.errors import USER_ERRORS, InputError, describe

Send = Callable[[object], None]
Task = Callable[[Send], str]
"""Runs in the other process, and returns a line that sums up. It must pickle."""


@dataclass
class Progress:
    step: str
    done: int = 0
    total: int = 0


@dataclass
class Kept:
    """What would be left of the job's work if it ended now, as a sentence for the user."""

    text: str


@dataclass
class Status:
    """The `Job` of the page's types.d.ts."""

    title: str
    state: Literal["running", "finished", "cancelled", "failed"] = "running"
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    message: str = ""
    kept: str = "Nothing has changed."
    warnings: list[str] = field(default_factory=list)
    has_results: bool = False
    is_cancelling: bool = False
    is_automatic: bool = False  # nobody asked for it, so it gives way to any other job
    started: float = field(default_factory=time.time)


@dataclass
class _End:
    state: Literal["finished", "failed"]
    message: str


class Jobs:
    def __init__(self) -> None:
        self.status: Status | None = None
        self._process: tuple[BaseProcess, Any] | None = None  # with the pipe to it
        self._follower: threading.Thread | None = None
        self._lock = threading.RLock()

    def start(
        self, title: str, task: Task, receive: Callable[[Any], None], *, is_automatic: bool = False
    ) -> Status:
        """Start a job, and return its status. `receive` gets what it sends, in a thread."""
        with self._lock:
            self.make_way()
            if not (self._process and self._process[0].is_alive()):
                context = multiprocessing.get_context("spawn")  # a fork would inherit held locks
                here, there = context.Pipe()
                self._process = context.Process(target=_serve, args=(there,), daemon=True), here
                self._process[0].start()
                there.close()
            self.status = Status(title, is_automatic=is_automatic)
            arguments = (*self._process, task, self.status, receive)
            self._follower = threading.Thread(target=_follow, args=arguments, daemon=True)
            self._follower.start()
            return self.status

    def make_way(self) -> None:
        """Cancel an automatic job that is running. Refuse if it is one that a person asked for."""
        with self._lock:
            if self.status and self.status.state == "running":
                if not self.status.is_automatic:
                    raise InputError(f"{self.status.title} is running. Wait for it, or cancel it")
                self.cancel()

    def cancel(self) -> None:
        """Killing is safe: files are replaced whole, and an export clears the last one's draft."""
        with self._lock:
            if self._process and self._follower and self.status and self.status.state == "running":
                self.status.is_cancelling = True
                self._process[0].kill()
                self._follower.join()
                self._process = None

    def close(self) -> None:
        """Cancel any job, and end the process."""
        with self._lock:
            self.cancel()
            if self._process:
                self._process[0].kill()
                self._process[0].join()
                self._process[1].close()


def _follow(
    process: BaseProcess, pipe: Any, task: Task, status: Status, receive: Callable[[Any], None]
) -> None:
    end = _End("failed", "it stopped without a word, perhaps for lack of memory")
    try:
        with suppress(ConnectionError):
            pipe.send(task)
        for message in iter(lambda: _next_from(pipe), None):
            match message:
                case Progress():
                    status.progress = message
                case Kept():
                    status.kept = message.text
                case Warning():
                    status.warnings.append(str(message))
                case _End():
                    end = message
                    break
                case _:
                    receive(message)
                    status.has_results = True
    except Exception as error:
        end = _failure(error)
    finally:
        if end.state != "finished":
            process.kill()
            process.join()
            pipe.close()
        # Only now, so that the page learns of a cancel together with all that was kept.
        is_cancelled = status.is_cancelling and end.state == "failed"
        status.message, status.state = end.message, "cancelled" if is_cancelled else end.state


def _failure(error: Exception) -> _End:
    if isinstance(error, USER_ERRORS):
        return _End("failed", describe(error))
    traceback.print_exception(error)
    return _End("failed", f"{error!r}. The terminal has the details")


def _next_from(pipe: Any) -> Any:
    with suppress(EOFError, OSError):
        return pipe.recv()
    return None


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server gets Ctrl-C too, and ends this one
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:
            try:
                pipe.send(message)
            except OSError:  # the server has gone
                signal.raise_signal(signal.SIGTERM)

    class Steps(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(Progress(record.getMessage()))

    logging.getLogger("cliquekit").setLevel(logging.INFO)
    logging.getLogger("cliquekit").addHandler(Steps())
    warnings.showwarning = lambda message, *_, **__: send(Warning(str(message)))
    try:
        while task := _next_from(pipe):
            with warnings.catch_warnings():  # so that a warning is not taken for a repeat
                send(_End("finished", task(send)))
    except Exception as error:
        send(_failure(error))
