"""Where the networks run, and how images share that device."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

from cliquekit._io.errors import InputError

_GPU_BATCH = 8
_MAX_CPU_WORKERS = 4


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"cannot use the device {name!r}; try 'cpu' or 'auto' ({reason})"
        ) from error


def keep_to_one_core() -> None:
    """For a process in a pool, each of which would otherwise take every core."""
    torch.set_num_threads(1)


@contextmanager
def using(n_cores: int | None) -> Iterator[None]:
    """Give each of torch's operations so many cores. None leaves it as it is."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(n_cores or before, os.cpu_count() or 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def sharing(device: str, n_cores: int | None) -> Iterator[tuple[int, int]]:
    """Yield how many batches to work on at once, and their size.

    A GPU wants large batches. On a CPU they are no faster, but single images side by side keep
    every core busy between the forward passes.
    """
    if pick_device(device).type != "cpu":
        yield 1, _GPU_BATCH
        return
    n_cores = n_cores or torch.get_num_threads()
    n_workers = max(n for n in range(1, _MAX_CPU_WORKERS + 1) if n_cores % n == 0)
    # NumPy's threads spin for a while after each product, on the cores that torch needs.
    blas = ThreadpoolController().select(internal_api="openblas")
    with using(n_cores // n_workers), blas.limit(limits=1):
        yield n_workers, 1
