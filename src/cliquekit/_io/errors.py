"""Define the errors that the user can fix. The command line shows them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """A file or an argument cannot be used. The message says where and why.

    Examples
    --------
    >>> import cliquekit as ck
    >>> try:
    ...     ck.Graph.from_edges([(0, 5)], n_nodes=2)
    ... except ck.InputError as error:
    ...     print(error)
    an edge names node 5, but n_nodes is 2 and indices start at 0
    """


class MissingExtraError(ImportError):
    """A feature needs packages that a plain install leaves out."""


class ModelError(OSError):
    """A pretrained network cannot be downloaded or opened. The message says what to try.

    Examples
    --------
    >>> from cliquekit import vision
    >>> try:
    ...     print(len(vision.discover("photos/").images), "images")
    ... except vision.ModelError as error:
    ...     print("The first run needs a connection:", error)
    6 images
    """


USER_ERRORS = (InputError, MemoryError, MissingExtraError, OSError)


def describe_error(error: Exception) -> str:
    """Return the message that tells the user about one of `USER_ERRORS`."""
    if isinstance(error, FileNotFoundError) and error.filename:
        return f"{error.filename}: no such file or folder. Check the path"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return f"out of memory. {error}" if isinstance(error, MemoryError) else str(error)


@contextmanager
def prefix_errors_with(location: str | PathLike[str]) -> Iterator[None]:
    """Put `location`, such as a file name, before the message of an InputError from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that says to install this `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs cliquekit's '{extra}' extra, which is not installed ({error}). "
            + format_install_advice(extra)
        ) from error


def format_install_advice(extra: str) -> str:
    """Return the sentences that tell the user how to install an optional `extra`."""
    return (
        f"Add [{extra}] to the command that installed cliquekit. "
        f'In its source folder, that is: pip install ".[{extra}]"'
    )
