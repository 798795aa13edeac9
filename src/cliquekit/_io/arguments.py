"""Check the arguments that several public functions take."""

from collections.abc import Collection
from concurrent.futures import Executor
from numbers import Integral, Real

from cliquekit._io.errors import InputError


def check_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    """Raise InputError unless the argument called `name` is None or one of `choices`."""
    if value is not None and value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_count(name: str, value: int, least: int) -> None:
    """Raise InputError unless the argument called `name` is an integer of `least` or more."""
    if not (isinstance(value, Integral) and value >= least):
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}")


def check_number(name: str, value: float | None) -> None:
    """Raise InputError unless the argument called `name` is None or a number other than NaN."""
    if value is not None and not (isinstance(value, Real) and value == value):
        raise InputError(f"{name} must be a number, not {value!r}")


def count_jobs(n_jobs: int) -> int:
    """Check `n_jobs`, and return the number of workers it asks for: one per core if it is -1."""
    if not (isinstance(n_jobs, Integral) and (n_jobs >= 1 or n_jobs == -1)):
        raise InputError(f"n_jobs must be a whole number from 1, or -1, not {n_jobs!r}")
    if n_jobs != -1:
        return int(n_jobs)
    from joblib import cpu_count  # unlike os.cpu_count, it respects a container's CPU quota

    return int(cpu_count())


def check_executor(executor: Executor | None) -> None:
    """Raise InputError unless `executor` is None or a `concurrent.futures.Executor`."""
    if not (executor is None or isinstance(executor, Executor)):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "For a Dask client, pass client.get_executor(pure=False)"
        )
