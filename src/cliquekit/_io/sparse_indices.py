"""Check the indices of a sparse matrix.

SciPy's compiled routines trust them, and its constructors do not check them.
"""

from typing import Any

from cliquekit._io.errors import InputError


def check_sparse_indices(matrix: Any, name: str) -> None:
    """Raise InputError if a CSR, CSC or BSR matrix has invalid indices. Ignore any other input."""
    if getattr(matrix, "format", None) in ("bsr", "csc", "csr"):
        try:
            matrix.check_format()
        except ValueError as error:
            raise InputError(f"{name} is a damaged sparse matrix: {error}") from error
