"""Size limits, checked before memory is taken."""

from cliquekit._io.errors import InputError

# A search takes about 100 bytes a node; a count beyond this is far more likely a damaged header.
MAX_NODES = 100_000_000


def check_node_count(n_nodes: int) -> None:
    if not 0 <= n_nodes <= MAX_NODES:
        raise InputError(f"a graph can have 0 to {MAX_NODES:,} nodes, not {n_nodes:,}")
