"""Progress, notices and warnings. They go to standard error, with bars only on a terminal."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress
from rich.console import Console

INTERRUPTED = 130
_SECONDS_BETWEEN_LINES = 10

# Without markup, since messages quote the user's file names.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print("".join(c if c.isprintable() else repr(c)[1:-1] for c in message))


def show_notices() -> None:
    """Print the library's log messages and warnings as plain lines."""

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())

    logger = logging.getLogger("cliquekit")
    logger.setLevel(logging.INFO)
    logger.addHandler(Notices())
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")


@contextmanager
def counter(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that shows the count and the time left."""
    bar = progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.description}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=None)
    first: tuple[float, int] | None = None  # loading the networks is over by then
    next_line = 0.0

    def show(done: int, total: int) -> None:
        nonlocal first, next_line
        now = time.monotonic()
        status = f"{done}/{total} {unit}"
        started, done_before = first = first or (now, done)
        if done_before < done < total:
            seconds_left = (now - started) / (done - done_before) * (total - done)
            status += f", {timedelta(seconds=round(seconds_left))} left"
        if console.is_terminal:
            bar.update(task, completed=done, total=total, description=status)
            if done < total:
                bar.start()
            else:
                bar.stop()
        elif done == total or (done > done_before and now >= next_line):
            next_line = now + _SECONDS_BETWEEN_LINES
            say(status)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
