"""Print progress, notices and warnings to standard error, and tables to standard output."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress
from rich.cells import cell_len, set_cell_size
from rich.console import Console

INTERRUPTED = 130  # the exit code after Ctrl-C
_SECONDS_BETWEEN_LINES, _SECONDS_OF_ESTIMATE = 10, 600

# Markup is off, because messages quote the user's file names, which may contain brackets.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_notice(message: str) -> None:
    """Print a message to standard error, escaping characters that could control the terminal."""
    console.print("".join(c if c.isprintable() else repr(c)[1:-1] for c in message))


def print_table(rows: list[list[str]]) -> None:
    """Print rows in columns, the first aligned to the left and the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = (
            " " * (w - cell_len(cell)) + cell for cell, w in zip(others, widths[1:], strict=True)
        )
        print(set_cell_size(first, widths[0]), *cells, sep="  ")


def show_notices() -> None:
    """Make the library's log messages and warnings appear as plain lines on standard error."""

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print_notice(record.getMessage())

    logger = logging.getLogger("cliquekit")
    logger.setLevel(logging.INFO)
    logger.addHandler(Notices())
    warnings.showwarning = lambda message, *_, **__: print_notice(f"warning: {message}")


@contextmanager
def track_progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback `(done, total)` that shows the progress in `unit` and the time left.

    A terminal gets a progress bar. Anything else, such as a log file, gets a line now and then.
    """
    count = progress.TextColumn("{task.completed}/{task.total} " + unit)
    bar = progress.Progress(
        progress.BarColumn(),
        count,
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        speed_estimate_period=_SECONDS_OF_ESTIMATE,
        disable=not console.is_terminal,
    )
    task, next_line_time = bar.add_task("", total=None), 0.0

    def show_progress(done: int, total: int) -> None:
        """Update the progress bar or, outside a terminal, print a line if one is due."""
        nonlocal next_line_time
        if total != bar.tasks[0].total or done < bar.tasks[0].completed:
            # Restart the estimate, so that it leaves out earlier work such as loading networks.
            bar.reset(task, total=total, completed=done)
        bar.update(task, completed=done)
        seconds_left = bar.tasks[0].time_remaining
        if console.is_terminal:
            (bar.start if done < total else bar.stop)()
        elif done == total:
            print_notice(f"{done}/{total} {unit}")
        elif seconds_left is not None and time.monotonic() >= next_line_time:
            next_line_time = time.monotonic() + _SECONDS_BETWEEN_LINES
            print_notice(f"{done}/{total} {unit}, {timedelta(seconds=seconds_left)} left")

    try:
        yield show_progress
    finally:
        if bar.live.is_started:
            bar.stop()
