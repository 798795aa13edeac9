"""Check the size of an input before allocating memory for it.

An environment variable can raise each limit.
"""

import os
from typing import NamedTuple

from cliquekit._io.errors import InputError

# Real text compresses by less than this factor, and a decompression bomb by far more.
_MAX_COMPRESSION_RATIO = 300


class LimitError(InputError):
    """The input is over a size limit, but is not necessarily damaged."""


class Limit(NamedTuple):
    """The largest allowed count of some `unit`, which the environment `variable` can change."""

    unit: str
    variable: str
    default: int

    @property
    def value(self) -> int:
        """The limit in force: the environment variable if it is set, or else the default."""
        setting = os.environ.get(self.variable) or self.default
        try:
            return int(float(setting))
        except (OverflowError, ValueError):
            raise InputError(f"{self.variable} must be a number, not {setting!r}") from None

    def check(self, count: int, allowance: int = 0) -> None:
        """Raise LimitError if `count` is over the limit plus `allowance`."""
        if count > self.value + allowance:
            raise LimitError(
                f"{count:,} {self.unit} are over the limit of {self.value + allowance:,}. If that "
                f"is no mistake, raise it with the environment variable {self.variable}"
            )


# A search takes about 100 bytes a node; a count beyond this is far more likely a damaged header.
_NODES = Limit("nodes", "CLIQUEKIT_MAX_NODES", 100_000_000)
_UNPACKED = Limit("unpacked bytes", "CLIQUEKIT_MAX_UNPACKED_BYTES", 128_000_000)
FEATURE_LIMIT = Limit("features", "CLIQUEKIT_MAX_FEATURES", 100_000_000)
PIXEL_LIMIT = Limit("pixels", "CLIQUEKIT_MAX_PIXELS", 250_000_000)
RASTER_PIXEL_LIMIT = Limit("pixels", "CLIQUEKIT_MAX_TIFF_PIXELS", 100_000_000_000)  # read by window


def check_node_count(n_nodes: int) -> None:
    """Raise InputError if `n_nodes` is negative, over the size limit, or too large for 32 bits."""
    _NODES.check(n_nodes)
    if not 0 <= n_nodes < 2**31:  # kernels hold a node in 32 bits, whatever the limit
        raise InputError(f"a graph can have 0 to {2**31 - 1:,} nodes, not {n_nodes:,}")


def check_unpacked_size(n_unpacked: int, n_packed: int) -> None:
    """Raise LimitError if a file of `n_packed` bytes unpacks to suspiciously many bytes.

    `n_unpacked` may reach a fixed limit plus a multiple of `n_packed`. This stops decompression
    bombs, and lets a file through that is simply large.
    """
    _UNPACKED.check(n_unpacked, allowance=_MAX_COMPRESSION_RATIO * n_packed)
