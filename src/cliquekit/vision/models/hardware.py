"""Where the networks run, in which precision, and how images share that device."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from cliquekit._io.blas import single_threaded_blas
from cliquekit._io.errors import InputError

_Result = TypeVar("_Result")

_GPU_BATCH = 8
_AMPERE = (8, 0)
_MAX_CPU_WORKERS = 4


def pick_device(name: str) -> torch.device:
    if name != "auto":
        return _tried(name)
    gpu = (
        "cuda"
        if torch.cuda.is_available()
        else "mps"
        if torch.backends.mps.is_available()
        else None
    )
    try:
        return _tried(gpu or "cpu")
    except InputError as error:
        reason = _first_line(error.__cause__)
        warnings.warn(f"using the CPU, since torch cannot use the GPU ({reason})", stacklevel=1)
        return torch.device("cpu")


def _tried(name: str) -> torch.device:
    """A GPU that this build of torch has no code for fails only when it has to compute."""
    try:
        (ones := torch.ones(1, device=name)).add(1).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(
            f"cannot use the device {name!r}; try 'cpu' or 'auto' ({_first_line(error)})"
        ) from error
    return ones.device


def _first_line(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _AMPERE
    try:
        is_allowed = torch.ops.mkldnn._is_mkldnn_bf16_supported()
        return bool(device.type == "cpu" and is_allowed and torch.cpu._is_avx512_bf16_supported())
    except AttributeError:  # both are private, and a build without oneDNN lacks the first
        return False


def lower_precision(trunk: Any) -> None:
    """Run it in bfloat16, if that is faster. The heads after it keep float32, for exact corners."""
    device, exact = next(trunk.parameters()).device, trunk.forward

    def forward(*arguments: Any, **options: Any) -> Any:
        with torch.autocast(device.type, torch.bfloat16):
            outputs = exact(*arguments, **options)
        for name, values in list(outputs.items()):
            outputs[name] = _in_float32(values)
        return outputs

    if has_bfloat16(device):
        trunk.forward = forward


def keep_in_float32(layer: Any) -> None:
    """Exempt a layer from bfloat16 where the layers around it run in that."""
    exact = layer.forward

    def forward(values: torch.Tensor) -> torch.Tensor:
        with torch.autocast(values.device.type, enabled=False):
            outputs: torch.Tensor = exact(values.float())
        return outputs.to(values.dtype)

    layer.forward = forward


def _in_float32(values: Any) -> Any:
    if isinstance(values, tuple):
        return tuple(map(_in_float32, values))
    return values.float() if getattr(values, "dtype", None) is torch.bfloat16 else values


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


def map_in_threads(function: Callable[..., _Result], *columns: Iterable[Any]) -> list[_Result]:
    """Map with one core to each call, since small operations cannot keep several busy."""
    n_cores = torch.get_num_threads()
    with using(1), ThreadPoolExecutor(n_cores) as threads:
        return [*threads.map(function, *columns)]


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
    # A BLAS on OpenMP is torch's own, whose threads are set here already.
    with using(n_cores // n_workers), single_threaded_blas(threading_layer="pthreads"):
        yield n_workers, 1
