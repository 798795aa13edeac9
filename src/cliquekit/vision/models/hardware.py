"""Choose the device, the precision and the number of threads with which the networks run."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from cliquekit._io.blas import limit_blas_to_one_thread
from cliquekit._io.errors import InputError

_Result = TypeVar("_Result")

_GPU_BATCH = 8
_AMPERE = (8, 0)
_MAX_CPU_WORKERS = 4


def pick_device(name: str) -> torch.device:
    """Return the named device. For "auto", return a GPU if one works, and otherwise the CPU."""
    if name != "auto":
        return _check_device(name)
    if torch.cuda.is_available():
        name = "cuda"
    else:
        name = "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return _check_device(name)
    except InputError as error:
        reason = _get_first_line(error.__cause__)
        warnings.warn(f"using the CPU, since torch cannot use the GPU ({reason})", stacklevel=1)
        return torch.device("cpu")


def _check_device(name: str) -> torch.device:
    """Return the device after a small computation on it, or raise InputError if that fails.

    A GPU that this build of torch has no code for fails only when it has to compute.
    """
    try:
        (ones := torch.ones(1, device=name)).add(1).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(
            f"cannot use the device {name!r}; try 'cpu' or 'auto' ({_get_first_line(error)})"
        ) from error
    return ones.device


def _get_first_line(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device supports bfloat16 in hardware.

    Emulated bfloat16 is slower than float32.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _AMPERE
    try:
        is_allowed = torch.ops.mkldnn._is_mkldnn_bf16_supported()
        return bool(device.type == "cpu" and is_allowed and torch.cpu._is_avx512_bf16_supported())
    except AttributeError:  # both checks are private, and builds without oneDNN lack the first
        return False


def lower_precision(trunk: Any) -> None:
    """Patch a module to run in bfloat16, if its device supports that.

    Its outputs are converted back, so that the heads after it compute exact corners in float32.
    """
    device, original_forward = next(trunk.parameters()).device, trunk.forward

    def forward(*arguments: Any, **options: Any) -> Any:
        with torch.autocast(device.type, torch.bfloat16):
            outputs = original_forward(*arguments, **options)
        for name, values in list(outputs.items()):
            outputs[name] = _to_float32(values)
        return outputs

    if has_bfloat16(device):
        trunk.forward = forward


def keep_in_float32(layer: Any) -> None:
    """Patch a layer to compute in float32, even while the layers around it run in bfloat16."""
    original_forward = layer.forward

    def forward(values: torch.Tensor) -> torch.Tensor:
        with torch.autocast(values.device.type, enabled=False):
            outputs: torch.Tensor = original_forward(values.float())
        return outputs.to(values.dtype)

    layer.forward = forward


def _to_float32(values: Any) -> Any:
    """Convert a bfloat16 tensor, or those in a tuple, to float32. Leave other values alone."""
    if isinstance(values, tuple):
        return tuple(map(_to_float32, values))
    return values.float() if getattr(values, "dtype", None) is torch.bfloat16 else values


def keep_to_one_core() -> None:
    """Limit torch to one thread. In a pool, each process would otherwise take every core."""
    torch.set_num_threads(1)


@contextmanager
def limit_threads(n_cores: int | None) -> Iterator[None]:
    """Let torch use `n_cores` threads within the `with` block. None keeps the current number."""
    n_threads_before = torch.get_num_threads()
    torch.set_num_threads(min(n_cores or n_threads_before, os.cpu_count() or 1))
    try:
        yield
    finally:
        torch.set_num_threads(n_threads_before)


def map_in_threads(function: Callable[..., _Result], *columns: Iterable[Any]) -> list[_Result]:
    """Map a function in parallel threads, with torch limited to one core in each call.

    That suits small operations, which cannot keep several cores busy.
    """
    n_cores = torch.get_num_threads()
    with limit_threads(1), ThreadPoolExecutor(n_cores) as threads:
        return [*threads.map(function, *columns)]


@contextmanager
def share_device(device: str, n_cores: int | None) -> Iterator[tuple[int, int]]:
    """Divide the cores among workers, and yield the number of workers and their batch size.

    A GPU gets one worker with large batches. On a CPU, large batches are no faster, but several
    workers with single images keep every core busy between the forward passes.
    """
    if pick_device(device).type != "cpu":
        yield 1, _GPU_BATCH
        return
    n_cores = n_cores or torch.get_num_threads()
    n_workers = max(n for n in range(1, _MAX_CPU_WORKERS + 1) if n_cores % n == 0)
    # Limit NumPy's BLAS, whose threads spin after each product on the cores that torch needs. A
    # BLAS that uses OpenMP is torch's own, and its threads are already set here.
    with limit_threads(n_cores // n_workers), limit_blas_to_one_thread(threading_layer="pthreads"):
        yield n_workers, 1
