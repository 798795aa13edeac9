"""Run one long job at a time in a worker process, so that it can be cancelled at any moment.

After a job finishes, the worker waits for the next one, which then need not repeat the imports.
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

from cliquekit._io.errors import USER_ERRORS, InputError, describe_error

Send = Callable[[object], None]
Task = Callable[[Send], str]
"""A job's work. It runs in the worker process, so it must pickle. It returns a summary line."""


@dataclass
class Progress:
    """A job's message that names its current step, and says how far that has come."""

    step: str
    done: int = 0
    total: int = 0


@dataclass
class WorkKept:
    """A job's message that tells the user what would be left of its work if it ended now."""

    text: str


@dataclass
class Status:
    """The state of a job, as the page shows it. It is the `Job` of the page's types.d.ts."""

    title: str
    state: Literal["running", "finished", "cancelled", "failed"] = "running"
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    message: str = ""
    kept: str = "Nothing has changed."
    warnings: list[str] = field(default_factory=list)
    has_results: bool = False
    is_cancelling: bool = False
    is_automatic: bool = False  # the editor started it by itself, so any other job cancels it
    started: float = field(default_factory=time.time)


@dataclass
class _End:
    """A job's last message: whether it succeeded, with its summary or its error."""

    state: Literal["finished", "failed"]
    message: str


class Jobs:
    """Starts and cancels jobs in one worker process. `status` describes the latest job."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self._process: tuple[BaseProcess, Any] | None = None  # with the pipe to it
        self._follower: threading.Thread | None = None
        self._lock = threading.RLock()

    def start(
        self, title: str, task: Task, receive: Callable[[Any], None], *, is_automatic: bool = False
    ) -> Status:
        """Start a job, and return its status, which is updated while the job runs.

        A background thread calls `receive` with each result that the task sends. Progress and
        warnings go into the status instead.
        """
        with self._lock:
            self.make_way_for_job()
            if not (self._process and self._process[0].is_alive()):
                context = multiprocessing.get_context("spawn")  # a fork would inherit held locks
                server_end, worker_end = context.Pipe()
                worker = context.Process(target=_run_worker, args=(worker_end,), daemon=True)
                self._process = worker, server_end
                worker.start()
                worker_end.close()
            self.status = Status(title, is_automatic=is_automatic)
            arguments = (*self._process, task, self.status, receive)
            self._follower = threading.Thread(target=_follow_job, args=arguments, daemon=True)
            self._follower.start()
            return self.status

    def make_way_for_job(self) -> None:
        """Cancel a running automatic job. Raise InputError if a job that the user started runs."""
        with self._lock:
            if self.status and self.status.state == "running":
                if not self.status.is_automatic:
                    raise InputError(f"{self.status.title} is running. Wait for it, or cancel it")
                self.cancel()

    def cancel(self) -> None:
        """Kill the running job, if any, and wait until its last results have been received.

        Killing is safe: files are replaced atomically, and an export deletes the draft that an
        earlier one left.
        """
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


def _follow_job(
    process: BaseProcess, pipe: Any, task: Task, status: Status, receive: Callable[[Any], None]
) -> None:
    """Send a task to the worker, and handle its messages until it ends, updating `status`.

    Results go to `receive`. Unless the task finishes normally, the worker is killed.
    """
    end = _End("failed", "it stopped without a word, perhaps for lack of memory")
    try:
        with suppress(ConnectionError):
            pipe.send(task)
        for message in iter(lambda: _read_message(pipe), None):
            match message:
                case Progress():
                    status.progress = message
                case WorkKept():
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
        end = _describe_failure(error)
    finally:
        if end.state != "finished":
            process.kill()
            process.join()
            pipe.close()
        # The state is set last, so that a page that sees a cancel also sees all that was kept.
        is_cancelled = status.is_cancelling and end.state == "failed"
        status.message, status.state = end.message, "cancelled" if is_cancelled else end.state


def _describe_failure(error: Exception) -> _End:
    """Describe an error as a failed job's last message. Print the traceback if it is a bug."""
    if isinstance(error, USER_ERRORS):
        return _End("failed", describe_error(error))
    traceback.print_exception(error)
    return _End("failed", f"{error!r}. The terminal has the details")


def _read_message(pipe: Any) -> Any:
    """Wait for the pipe's next message, and return it. Return None once the pipe is closed."""
    with suppress(EOFError, OSError):
        return pipe.recv()
    return None


def _run_worker(pipe: Any) -> None:
    """Run the tasks that arrive through the pipe, as the worker process's main function.

    Log records go back to the server as progress, and warnings as warnings.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the server ends this process
    send_lock = threading.Lock()

    def send(message: object) -> None:
        with send_lock:
            try:
                pipe.send(message)
            except OSError:  # the server has gone
                signal.raise_signal(signal.SIGTERM)

    class ProgressHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(Progress(record.getMessage()))

    logging.getLogger("cliquekit").setLevel(logging.INFO)
    logging.getLogger("cliquekit").addHandler(ProgressHandler())
    warnings.showwarning = lambda message, *_, **__: send(Warning(str(message)))
    try:
        while task := _read_message(pipe):
            # Reset the warnings, or Python would hide those that an earlier task has given.
            with warnings.catch_warnings():
                send(_End("finished", task(send)))
    except Exception as error:
        send(_describe_failure(error))
