"""One long job at a time, in a process of its own, so that it can be cancelled at any moment."""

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
    started: float = field(default_factory=time.time)


@dataclass
class _End:
    state: Literal["finished", "failed"]
    message: str


class Jobs:
    def __init__(self) -> None:
        self.status: Status | None = None
        self._running: tuple[BaseProcess, threading.Thread] | None = None
        self._lock = threading.Lock()

    def start(self, title: str, task: Task, receive: Callable[[Any], None]) -> Status:
        """Start a job, and return its status. `receive` gets what it sends, in a thread."""
        with self._lock:
            if self.status and self.status.state == "running":
                raise InputError(f"{self.status.title} is running. Wait for it, or cancel it")
            context = multiprocessing.get_context("spawn")  # a fork would inherit held locks
            here, there = context.Pipe()
            process = context.Process(target=_run, args=(there,), daemon=True)
            process.start()
            there.close()
            self.status = Status(title)
            arguments = (process, here, task, self.status, receive)
            self._running = process, threading.Thread(target=_follow, args=arguments, daemon=True)
            self._running[1].start()
            return self.status

    def cancel(self) -> None:
        """Killing is safe: files are replaced whole, and an export clears the last one's draft."""
        with self._lock:
            if self._running and self.status and self.status.state == "running":
                self.status.is_cancelling = True
                self._running[0].kill()
                self._running[1].join()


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


def _next_from(pipe: Any) -> object:
    with suppress(EOFError, OSError):
        return pipe.recv()
    return None


def _run(pipe: Any) -> None:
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
        send(_End("finished", pipe.recv()(send)))
    except Exception as error:
        send(_failure(error))
