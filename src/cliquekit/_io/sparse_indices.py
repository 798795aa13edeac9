"""SciPy's kernels trust a sparse matrix's indices, and its constructors do not check them."""

from typing import Any

from cliquekit._io.errors import InputError


def check_indices(matrix: Any, name: str) -> None:
    if getattr(matrix, "format", None) in ("bsr", "csc", "csr"):
        try:
            matrix.check_format()
        except ValueError as error:
            raise InputError(f"{name} is a damaged sparse matrix: {error}") from error
