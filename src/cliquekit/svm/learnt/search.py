"""Set how much work the quick and the thorough search do."""

from typing import NamedTuple


class SearchLimits(NamedTuple):
    scale_steps: tuple[int, int]  # with few centres, and then with many
    centre_steps: int  # in each round
    batch_rows: int
    max_centres: int  # on the automatic budget
    min_gain: float  # the share of the objective that a doubling of the centres must save


SEARCHES = {
    "quick": SearchLimits(
        (24, 22), centre_steps=12, batch_rows=4000, max_centres=512, min_gain=0.02
    ),
    "thorough": SearchLimits(
        (40, 40), centre_steps=25, batch_rows=8000, max_centres=1024, min_gain=0.01
    ),
}


def count_batch_rows(search: SearchLimits, n_centres: int) -> int:
    """Return how many rows a step fits to: more for more centres, which would overfit a few."""
    return search.batch_rows + 4 * n_centres
