"""Caprara and Fischetti's zero-half cuts, which include those of odd cycles.

Add up some rows. If the right-hand side is odd, halving and rounding down loses a half, while the
left loses only the rows' slack and the values of its odd columns. Gaussian elimination modulo 2
finds sums in which those are small. It runs on one ball of rows at a time, which keeps the time
linear and the cuts short.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Mask
from cliquekit.solvers.kernels.bitsets import (
    Words,
    clear_all_bits,
    copy_bits,
    count_common,
    drop_lowest,
    find_lowest,
    has_any_bit,
    has_bit,
    set_bit,
)
from cliquekit.solvers.kernels.jit import kernel, routine, to_constants
from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.packing.rows import Rows
from cliquekit.solvers.params import LinearParams
from cliquekit.solvers.tasks import Task

_PARAMS = to_constants(LinearParams())
# A sum of rows is a bitset: of its odd columns, of the rows in it, and one bit if its right is odd.
_BALL = 127  # the most columns, and the most rows
_ODD_RIGHT, _FIRST_ROW, _N_WORDS = 127, 128, 4
_OUTSIDE = -1
_SEEDS_PER_CALL = 64


class Compressed(NamedTuple):
    starts: Integers
    indices: Integers
    is_odd: Mask


class System(NamedTuple):
    """The rows with little slack, on the fractional columns. Those over a half are mirrored."""

    by_row: Compressed
    by_column: Compressed
    has_odd_right: Mask
    slack: Floats
    value: Floats


class Ball(NamedTuple):
    columns: Integers
    rows: Integers
    column_place: Integers
    row_place: Integers
    sums: Words  # and then the best so far
    loss: Floats  # that each bit of a sum stands for
    pending: Floats  # the losses that have not been eliminated
    has_pivot: Mask


def zero_half_cuts(rows: Rows, value: Floats, random: np.random.Generator) -> Task[Rows]:
    tight = rows.select(rows.slack(value) < _PARAMS.max_slack)
    fractional = np.flatnonzero(value % 1)
    inner = tight.left[:, fractional]
    system = System(
        _compressed(inner),
        _compressed(inner.tocsc()),
        (tight.right + tight.left @ (value > 0.5)) % 2 == 1,
        tight.slack(value).clip(min=0),
        np.minimum(value, 1 - value)[fractional],
    )
    yield _PARAMS.call_work + 4 * rows.left.nnz
    sizes, summed = yield from _violated_sums(system, random.permutation(len(fractional)))
    starts, shape = np.append(0, sizes.cumsum()), (len(sizes), len(tight.right))
    return tight.cuts(sparse.csr_array((np.ones_like(summed), summed, starts), shape), 2, value)


def _compressed(matrix: sparse.sparray) -> Compressed:
    starts, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return Compressed(starts, indices, matrix.data % 2 == 1)


def _violated_sums(system: System, seeds: Integers) -> Task[tuple[Integers, Integers]]:
    """The number of rows in each sum, and all of those rows."""
    columns, rows = np.empty((2, _BALL), np.int64)
    loss, pending = np.zeros((2, 64 * _N_WORDS))
    places = np.full(len(system.value), _OUTSIDE), np.full(len(system.slack), _OUTSIDE)
    sums = np.empty((_BALL + 1, _N_WORDS), np.uint64)
    ball = Ball(columns, rows, *places, sums, loss, pending, np.empty(_BALL, bool))
    n_cuts, found = np.zeros(len(seeds), np.int64), [np.zeros((0, _BALL), np.int64)]
    for first in range(0, len(seeds), _SEEDS_PER_CALL):
        found.append(np.full((_SEEDS_PER_CALL, _BALL), _OUTSIDE))
        yield _search_balls(system, ball, seeds[first : first + _SEEDS_PER_CALL], n_cuts, found[-1])
        found[-1] = found[-1][(found[-1] != _OUTSIDE).any(axis=1)]
    summed = np.concatenate(found)
    return (summed != _OUTSIDE).sum(axis=1), summed[summed != _OUTSIDE]


@kernel
def _search_balls(
    system: System, ball: Ball, seeds: Integers, n_cuts: Integers, found: Integers
) -> int:
    work, by_row = 0, system.by_row
    for number in range(len(seeds)):
        if n_cuts[seeds[number]] >= _PARAMS.max_cuts_per_node:
            continue
        n_columns, n_rows = _gather(system, ball, seeds[number])
        work += 500 + _eliminate(ball, n_rows)
        for place in range(n_rows):
            row = ball.rows[place]
            ball.row_place[row] = _OUTSIDE
            if has_bit(ball.sums[_BALL], _FIRST_ROW + place):
                found[number, place] = row
                for column in by_row.indices[by_row.starts[row] : by_row.starts[row + 1]]:
                    n_cuts[column] += 1
        if not has_any_bit(
            ball.sums[_BALL], len(ball.sums[_BALL])
        ):  # nor would nearby seeds' balls have one
            for column in ball.columns[: min(n_columns, _PARAMS.n_fruitless_seeds)]:
                n_cuts[column] = _PARAMS.max_cuts_per_node
        for column in ball.columns[:n_columns]:
            ball.column_place[column] = _OUTSIDE
    return work


@routine
def _gather(system: System, ball: Ball, seed: int) -> tuple[int, int]:
    """Take rows breadth first, while their columns fit. Return how many of each there are."""
    by_row, by_column = system.by_row, system.by_column
    for bit in range(len(ball.loss)):
        ball.loss[bit] = 0
    ball.columns[0], ball.column_place[seed], ball.loss[0] = seed, 0, system.value[seed]
    n_columns, n_rows, n_expanded = 1, 0, 0
    while n_expanded < n_columns and n_rows < _BALL:
        centre, n_expanded = ball.columns[n_expanded], n_expanded + 1
        for row in by_column.indices[by_column.starts[centre] : by_column.starts[centre + 1]]:
            if ball.row_place[row] != _OUTSIDE or n_rows == _BALL:
                continue
            n_new = 0
            for column in by_row.indices[by_row.starts[row] : by_row.starts[row + 1]]:
                n_new += ball.column_place[column] == _OUTSIDE
            if n_columns + n_new > _BALL:
                continue
            bits = ball.sums[n_rows]
            clear_all_bits(bits, len(bits))
            for entry in range(by_row.starts[row], by_row.starts[row + 1]):
                column = by_row.indices[entry]
                if ball.column_place[column] == _OUTSIDE:
                    ball.columns[n_columns], ball.column_place[column] = column, n_columns
                    ball.loss[n_columns] = system.value[column]
                    n_columns += 1
                if by_row.is_odd[entry]:
                    set_bit(bits, ball.column_place[column])
            if system.has_odd_right[row]:
                set_bit(bits, np.int64(_ODD_RIGHT))
            set_bit(bits, _FIRST_ROW + n_rows)
            ball.rows[n_rows], ball.row_place[row] = row, n_rows
            ball.loss[_FIRST_ROW + n_rows], ball.has_pivot[n_rows] = system.slack[row], False
            n_rows += 1
    return n_columns, n_rows


@routine
def _eliminate(ball: Ball, n_rows: int) -> int:
    """Clear the bits of greatest loss first, and keep the best sum that comes up. Return work."""
    sums, pending, best_score, work = ball.sums, ball.pending, 0.0, 0
    clear_all_bits(sums[_BALL], len(sums[_BALL]))
    for bit in range(len(pending)):
        pending[bit] = ball.loss[bit]
    while True:
        bit, most = 0, 1e-6
        for other in range(len(pending)):
            if pending[other] > most:
                bit, most = other, pending[other]
        if pending[bit] < most:
            return work
        pending[bit], pivot, fewest = 0, _OUTSIDE, len(pending)
        for row in range(n_rows):
            if has_bit(sums[row], bit) and not ball.has_pivot[row]:
                n_bits = count_common(sums[row], sums[row], len(sums[row]))
                if n_bits < fewest:
                    pivot, fewest = row, n_bits
        work += 100 + n_rows
        if pivot == _OUTSIDE:
            continue
        ball.has_pivot[pivot] = True
        for row in range(n_rows):
            if row != pivot and has_bit(sums[row], bit):
                for word in range(_N_WORDS):
                    sums[row, word] ^= sums[pivot, word]
                score, work = _score(sums[row], ball.loss), work + 20
                if score > best_score:
                    best_score = score
                    copy_bits(sums[_BALL], sums[row], len(sums[row]))


@routine
def _score(bits: Words, loss: Floats) -> float:
    """The cut's violation, over the root of its number of rows; 0 if it is too slight."""
    violation, n_rows = 0.5 * has_bit(bits, np.int64(_ODD_RIGHT)), 0
    for place in range(_N_WORDS):
        word = bits[place]
        while word and violation > _PARAMS.min_violation:
            bit, word = find_lowest(place, word), drop_lowest(word)
            violation, n_rows = violation - loss[bit] / 2, n_rows + int(bit >= _FIRST_ROW)
    return violation / np.sqrt(n_rows) if violation > _PARAMS.min_violation else 0.0
