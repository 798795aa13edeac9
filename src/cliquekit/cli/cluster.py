"""--jobs and --scheduler: local cores, or a Dask cluster."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer

from cliquekit._io.errors import InputError, needing_extra
from cliquekit.cli import terminal

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on the Dask cluster that has this scheduler."),
]

_CONNECT_SECONDS = 10
_SECONDS_BETWEEN_LOOKS = 3
_ADVICE = (
    ". For the networks, a worker needs a limit of 3 GiB or more. Its threads share them, so "
    "start one on each machine, with --nworkers 1"
)


@contextmanager
def workers(scheduler: str | None, jobs: int | None) -> Iterator[dict[str, Any]]:
    """Yield the keyword arguments that tell `solve` or `discover` where to work."""
    if scheduler is None:
        yield {} if jobs is None else {"n_jobs": jobs}
        return
    with needing_extra("dask"):
        from distributed import Client, KilledWorker
        from distributed.comm import resolve_address
    logging.disable(logging.ERROR)  # or Dask would print a traceback beside the message
    try:
        resolve_address(scheduler)  # a Client would hang on to a faulty one
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`"
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    with client, _watching(client):
        if not client.nthreads():
            terminal.say(f"Waiting for a worker. Start one with: dask worker {scheduler}")
            client.wait_for_workers(1)
        n_jobs = sum(client.nthreads().values()) if jobs in (None, -1) else jobs
        terminal.say(f"Using {n_jobs} of the cluster's threads. To use more, give --jobs.")
        try:
            yield {"executor": client.get_executor(pure=False), "n_jobs": n_jobs}
        except (CancelledError, KilledWorker) as error:
            fault = "the cluster lost its scheduler, or keeps losing workers. See its logs"
            raise OSError(". ".join([fault, *getattr(error, "__notes__", ())])) from error


@contextmanager
def _watching(client: Any) -> Iterator[None]:
    """Dask pauses or restarts a worker that is short of memory, and tells only its own log."""
    is_over = threading.Event()

    def watch() -> None:
        before: dict[str, Any] = {}
        advice = _ADVICE
        while not is_over.is_set():
            with suppress(Exception):  # the run itself reports a lost scheduler
                now = client.scheduler_info(n_workers=-1)["workers"]
                for news in _news(before, now):
                    terminal.say(f"warning: {news}{advice}")
                    advice = ""
                before = now
            is_over.wait(_SECONDS_BETWEEN_LOOKS)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _news(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    def limit_of(worker: dict[str, Any]) -> str:
        return f"{worker['memory_limit'] / 2**30:.2f} GiB" if worker["memory_limit"] else "none"

    for address, worker in now.items():
        if worker["status"] == "paused" != before.get(address, {}).get("status"):
            yield (
                f"the worker {address} is paused, near its memory limit of {limit_of(worker)}, "
                "and takes no work"
            )
    for address in before.keys() - now.keys():
        yield (
            f"the worker {address} has died or left, and {len(now)} remain. Its memory limit was "
            f"{limit_of(before[address])}"
        )
