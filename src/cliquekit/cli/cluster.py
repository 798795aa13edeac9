"""Turn --jobs and --scheduler into workers: local cores, or a Dask cluster."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer

from cliquekit._io.errors import InputError, require_extra
from cliquekit.cli import terminal

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on the Dask cluster that has this scheduler."),
]

_CONNECT_SECONDS = 10
_POLL_SECONDS = 3
_MEMORY_ADVICE = (
    ". For the networks, a worker needs a limit of 3 GiB or more. Its threads share them, so "
    "start one on each machine, with --nworkers 1"
)


@contextmanager
def connect_to_workers(scheduler: str | None, jobs: int | None) -> Iterator[dict[str, Any]]:
    """Yield the `n_jobs` and `executor` arguments for a library call, as a dict.

    With a `scheduler` address, stay connected to that Dask cluster for the block, after waiting for
    its first worker. Without one, the call runs on this machine.
    """
    if scheduler is None:
        yield {} if jobs is None else {"n_jobs": jobs}
        return
    with require_extra("dask"):
        from distributed import Client, KilledWorker
        from distributed.comm import resolve_address
    logging.disable(logging.ERROR)  # or Dask would print a traceback beside the message
    try:
        resolve_address(scheduler)  # check first, as a Client would hang on a bad address
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`"
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    with client, _watch_workers(client):
        if not client.nthreads():
            terminal.print_notice(f"Waiting for a worker. Start one with: dask worker {scheduler}")
            client.wait_for_workers(1)
        n_jobs = sum(client.nthreads().values()) if jobs in (None, -1) else jobs
        terminal.print_notice(f"Using {n_jobs} of the cluster's threads. To use more, give --jobs.")
        try:
            yield {"executor": client.get_executor(pure=False), "n_jobs": n_jobs}
        except (CancelledError, KilledWorker) as error:
            fault = "the cluster lost its scheduler, or keeps losing workers. See its logs"
            raise OSError(". ".join([fault, *getattr(error, "__notes__", ())])) from error


@contextmanager
def _watch_workers(client: Any) -> Iterator[None]:
    """Warn of Dask workers that pause or disappear while the block runs.

    Dask pauses or restarts a worker that is short of memory, and says so only in its own log.
    """
    is_over = threading.Event()

    def poll_scheduler() -> None:
        """Check the workers every few seconds until the block ends, and print any new problems."""
        previous_workers: dict[str, Any] = {}
        advice = _MEMORY_ADVICE
        while not is_over.is_set():
            with suppress(Exception):  # the run itself reports a lost scheduler
                current_workers = client.scheduler_info(n_workers=-1)["workers"]
                for problem in _describe_worker_problems(previous_workers, current_workers):
                    terminal.print_notice(f"warning: {problem}{advice}")
                    advice = ""
                previous_workers = current_workers
            is_over.wait(_POLL_SECONDS)

    threading.Thread(target=poll_scheduler, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _describe_worker_problems(
    previous_workers: dict[str, Any], current_workers: dict[str, Any]
) -> Iterator[str]:
    """Yield a message for each worker that has paused or gone between two polls of Dask."""

    def format_memory_limit(worker: dict[str, Any]) -> str:
        """Format a Dask worker's memory limit in GiB, or as "none"."""
        return f"{worker['memory_limit'] / 2**30:.2f} GiB" if worker["memory_limit"] else "none"

    for address, worker in current_workers.items():
        if worker["status"] == "paused" != previous_workers.get(address, {}).get("status"):
            yield (
                f"the worker {address} is paused, near its memory limit of "
                f"{format_memory_limit(worker)}, and takes no work"
            )
    for address in previous_workers.keys() - current_workers.keys():
        yield (
            f"the worker {address} has died or left, and {len(current_workers)} remain. "
            f"Its memory limit was {format_memory_limit(previous_workers[address])}"
        )
