"""--jobs and --scheduler: local cores, or a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from cliquekit._io.errors import InputError, needing_extra
from cliquekit.cli import terminal

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on the Dask cluster that has this scheduler."),
]

_CONNECT_SECONDS = 10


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
    with client:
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
