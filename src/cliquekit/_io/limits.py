"""Size limits, checked before memory is taken. An environment variable raises each."""

import os
from typing import NamedTuple

from cliquekit._io.errors import InputError

# Real text packs less than this, and a bomb far more.
_USUAL_PACKING = 300


class LimitError(InputError):
    """The input is too large, but may well be whole."""


class Limit(NamedTuple):
    unit: str
    variable: str
    default: int

    @property
    def value(self) -> int:
        setting = os.environ.get(self.variable) or self.default
        try:
            return int(float(setting))
        except (OverflowError, ValueError):
            raise InputError(f"{self.variable} must be a number, not {setting!r}") from None

    def check(self, count: int, allowance: int = 0) -> None:
        if count > self.value + allowance:
            raise LimitError(
                f"{count:,} {self.unit} are over the limit of {self.value + allowance:,}. If that "
                f"is no mistake, raise it with the environment variable {self.variable}"
            )


# A search takes about 100 bytes a node; a count beyond this is far more likely a damaged header.
_NODES = Limit("nodes", "CLIQUEKIT_MAX_NODES", 100_000_000)
_UNPACKED = Limit("unpacked bytes", "CLIQUEKIT_MAX_UNPACKED_BYTES", 128_000_000)
FEATURES = Limit("features", "CLIQUEKIT_MAX_FEATURES", 100_000_000)
PIXELS = Limit("pixels", "CLIQUEKIT_MAX_PIXELS", 250_000_000)
RASTER_PIXELS = Limit("pixels", "CLIQUEKIT_MAX_TIFF_PIXELS", 100_000_000_000)  # read by window


def check_node_count(n_nodes: int) -> None:
    _NODES.check(n_nodes)
    if not 0 <= n_nodes < 2**31:  # kernels hold a node in 32 bits, whatever the limit
        raise InputError(f"a graph can have 0 to {2**31 - 1:,} nodes, not {n_nodes:,}")


def check_unpacked_size(n_unpacked: int, n_packed: int) -> None:
    _UNPACKED.check(n_unpacked, allowance=_USUAL_PACKING * n_packed)
