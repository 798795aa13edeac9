"""Check weights, and add them up without rounding error."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cliquekit._io.errors import InputError

Weights = NDArray[Any]
"""int64 or float64. The dtype decides whether a clique's weight is an int or a float."""

# Searches add in float64, which holds every integer up to this one.
MAX_EXACT_TOTAL = 2**53
_TOO_LARGE = (
    "the integer weights add up to more than 2**53, too much to keep exact: "
    "scale them down, or give them as floats"
)


def convert_weights(values: ArrayLike, count: int, kind: str) -> Weights:
    """Copy `values` to an int64 or float64 array, one finite number for each of `count` items.

    Raise InputError if they are anything else. `kind` is "node" or "edge", for the message.
    """
    weights = np.array(values, dtype=None if hasattr(values, "dtype") else object)
    if weights.shape != (count,):
        actual_size = (
            len(weights) if weights.ndim == 1 else type(values).__name__ + str(weights.shape)
        )
        raise InputError(
            f"{kind}_weight needs one number for each of {count} {kind}s, got {actual_size}"
        )
    if weights.dtype.kind not in "biuf":
        weights = _convert_python_numbers(weights, kind)
    if weights.dtype.kind != "f":
        if count and max(int(weights.max()), -int(weights.min())) > MAX_EXACT_TOTAL:
            raise InputError(_TOO_LARGE)
        return weights.astype(np.int64, copy=False)
    if not np.isfinite(weights).all():
        first = int(np.argmin(np.isfinite(weights)))
        raise InputError(f"{kind} weights must be finite, but item {first} is {weights[first]}")
    return weights.astype(np.float64, copy=False)


def _convert_python_numbers(values: NDArray[Any], kind: str) -> Weights:
    """Convert an array of Python objects to int64 if all are integers, or else to float64.

    Raise InputError if one is not a number, or is too large.
    """
    # Choose the dtype here, because NumPy would silently turn integers past 64 bits into floats.
    types = set(map(type, values))
    if not all(issubclass(t, Real | np.bool_) for t in types):
        example = next(value for value in values.tolist() if not isinstance(value, Real | np.bool_))
        raise InputError(f"{kind} weights must be integers or floats, not {example!r}")
    all_integers = all(issubclass(t, Integral | np.bool_) for t in types)
    try:
        return values.astype(np.int64 if all_integers else np.float64)
    except OverflowError as error:
        raise InputError(_TOO_LARGE) from error


def check_total_weight(node_weight: Weights, mirrored_edge_weight: Weights | None) -> None:
    """Raise InputError if the weights' sum could overflow or, for integers, be inexact.

    `mirrored_edge_weight` lists each edge's weight twice, once for each direction.
    """
    nodes = np.abs(node_weight)
    if mirrored_edge_weight is None and nodes.max(initial=0).item() * len(nodes) < MAX_EXACT_TOTAL:
        return
    edges = np.zeros(0, np.int64) if mirrored_edge_weight is None else np.abs(mirrored_edge_weight)
    with np.errstate(over="ignore"):
        rough_total = nodes.sum(dtype=np.float64) + edges.sum(dtype=np.float64) / 2
    if not np.isfinite(rough_total):
        raise InputError("the weights add up to more than a float can hold: scale them down")
    if nodes.dtype.kind == edges.dtype.kind == "i":
        # The rough total rules out an int64 overflow in the exact one.
        fits = rough_total < 2**61 and nodes.sum() + edges.sum() // 2 <= MAX_EXACT_TOTAL
        if not fits:
            raise InputError(_TOO_LARGE)


def sum_exactly(weights: Weights) -> float:
    """Sum exactly: an int for integer weights, else the float nearest to the true sum."""
    return int(weights.sum()) if weights.dtype.kind == "i" else math.fsum(weights.tolist())
