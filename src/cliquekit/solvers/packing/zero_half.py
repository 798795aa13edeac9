"""Finding Caprara and Fischetti's zero-half cuts, which include those of odd cycles.

Add up some rows. If the right-hand side is odd, halving and rounding down loses a half, while the
left loses only the rows' slack and the values of its odd columns. Gaussian elimination modulo 2
finds sums in which those *losses* are small. It runs on one *ball* of nearby rows at a time, which
keeps the time linear and the cuts short.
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
from cliquekit.solvers.params.packing import LinearParams
from cliquekit.solvers.tasks import Task

_PARAMS = to_constants(LinearParams())
# A sum of rows is a bitset in three parts: its odd columns, one bit that is set if its right-hand
# side is odd, and the rows that are in it.
_BALL_SIZE = 127  # the most columns, and the most rows, in a ball
_ODD_RIGHT, _FIRST_ROW, _N_WORDS = 127, 128, 4
_OUTSIDE = -1
_SEEDS_PER_CALL = 64


class ParityMatrix(NamedTuple):
    """A sparse matrix in compressed form, which keeps only whether each entry is odd."""

    starts: Integers
    indices: Integers
    is_odd: Mask


class System(NamedTuple):
    """The rows with little slack, restricted to the columns with fractional values.

    A column whose value x is over a half is replaced by 1 - x.
    """

    by_row: ParityMatrix
    by_column: ParityMatrix
    has_odd_right: Mask
    slack: Floats
    value: Floats


class Ball(NamedTuple):
    """Scratch space for the elimination in one ball of rows."""

    columns: Integers
    rows: Integers
    column_index: Integers
    row_index: Integers
    sums: Words  # a sum for each row, and last the best sum so far
    loss: Floats  # the loss that each bit of a sum stands for
    pending: Floats  # the losses that have not been eliminated
    has_pivot: Mask


def find_zero_half_cuts(rows: Rows, value: Floats, random: np.random.Generator) -> Task[Rows]:
    """Return zero-half cuts, derived from `rows`, that the solution `value` violates."""
    tight = rows.select_rows(rows.compute_slack(value) < _PARAMS.max_slack)
    fractional = np.flatnonzero(value % 1)
    inner = tight.left[:, fractional]
    system = System(
        _to_parity_matrix(inner),
        _to_parity_matrix(inner.tocsc()),
        (tight.right + tight.left @ (value > 0.5)) % 2 == 1,
        tight.compute_slack(value).clip(min=0),
        np.minimum(value, 1 - value)[fractional],
    )
    yield _PARAMS.call_work + 4 * rows.left.nnz
    sizes, summed_rows = yield from _find_violated_sums(system, random.permutation(len(fractional)))
    starts, shape = np.append(0, sizes.cumsum()), (len(sizes), len(tight.right))
    return tight.derive_cuts(
        sparse.csr_array((np.ones_like(summed_rows), summed_rows, starts), shape), 2, value
    )


def _to_parity_matrix(matrix: sparse.sparray) -> ParityMatrix:
    """Convert a CSR or CSC matrix to arrays for the kernel, keeping only each entry's parity."""
    starts, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return ParityMatrix(starts, indices, matrix.data % 2 == 1)


def _find_violated_sums(system: System, seeds: Integers) -> Task[tuple[Integers, Integers]]:
    """Search the ball around each seed column for a sum of rows that gives a violated cut.

    Return the number of rows in each sum, and all of those rows, one sum after the other.
    """
    columns, rows = np.empty((2, _BALL_SIZE), np.int64)
    loss, pending = np.zeros((2, 64 * _N_WORDS))
    indices = np.full(len(system.value), _OUTSIDE), np.full(len(system.slack), _OUTSIDE)
    sums = np.empty((_BALL_SIZE + 1, _N_WORDS), np.uint64)
    ball = Ball(columns, rows, *indices, sums, loss, pending, np.empty(_BALL_SIZE, bool))
    n_cuts, batches = np.zeros(len(seeds), np.int64), [np.zeros((0, _BALL_SIZE), np.int64)]
    for first in range(0, len(seeds), _SEEDS_PER_CALL):
        batches.append(np.full((_SEEDS_PER_CALL, _BALL_SIZE), _OUTSIDE))
        yield _search_balls(
            system, ball, seeds[first : first + _SEEDS_PER_CALL], n_cuts, batches[-1]
        )
        batches[-1] = batches[-1][(batches[-1] != _OUTSIDE).any(axis=1)]
    summed_rows = np.concatenate(batches)
    return (summed_rows != _OUTSIDE).sum(axis=1), summed_rows[summed_rows != _OUTSIDE]


@kernel
def _search_balls(
    system: System, ball: Ball, seeds: Integers, n_cuts: Integers, summed_rows: Integers
) -> int:
    """Write into `summed_rows` the rows of the best cut in each seed's ball. Return the work done.

    A seed is skipped once `n_cuts` shows that it is in enough cuts.
    """
    work, by_row = 0, system.by_row
    for number in range(len(seeds)):
        if n_cuts[seeds[number]] >= _PARAMS.max_cuts_per_node:
            continue
        n_columns, n_rows = _gather_ball(system, ball, seeds[number])
        work += 500 + _find_best_sum(ball, n_rows)
        for index in range(n_rows):
            row = ball.rows[index]
            ball.row_index[row] = _OUTSIDE
            if has_bit(ball.sums[_BALL_SIZE], _FIRST_ROW + index):
                summed_rows[number, index] = row
                for column in by_row.indices[by_row.starts[row] : by_row.starts[row + 1]]:
                    n_cuts[column] += 1
        # If this ball has no cut, those of the nearest seeds are unlikely to have one.
        if not has_any_bit(ball.sums[_BALL_SIZE], len(ball.sums[_BALL_SIZE])):
            for column in ball.columns[: min(n_columns, _PARAMS.n_fruitless_seeds)]:
                n_cuts[column] = _PARAMS.max_cuts_per_node
        for column in ball.columns[:n_columns]:
            ball.column_index[column] = _OUTSIDE
    return work


@routine
def _gather_ball(system: System, ball: Ball, seed: int) -> tuple[int, int]:
    """Fill `ball` with as many rows and columns as fit, breadth first from the column `seed`.

    Return the number of columns and the number of rows.
    """
    by_row, by_column = system.by_row, system.by_column
    for bit in range(len(ball.loss)):
        ball.loss[bit] = 0
    ball.columns[0], ball.column_index[seed], ball.loss[0] = seed, 0, system.value[seed]
    n_columns, n_rows, n_expanded = 1, 0, 0
    while n_expanded < n_columns and n_rows < _BALL_SIZE:
        centre, n_expanded = ball.columns[n_expanded], n_expanded + 1
        for row in by_column.indices[by_column.starts[centre] : by_column.starts[centre + 1]]:
            if ball.row_index[row] != _OUTSIDE or n_rows == _BALL_SIZE:
                continue
            n_new = 0
            for column in by_row.indices[by_row.starts[row] : by_row.starts[row + 1]]:
                n_new += ball.column_index[column] == _OUTSIDE
            if n_columns + n_new > _BALL_SIZE:
                continue
            bits = ball.sums[n_rows]
            clear_all_bits(bits, len(bits))
            for entry in range(by_row.starts[row], by_row.starts[row + 1]):
                column = by_row.indices[entry]
                if ball.column_index[column] == _OUTSIDE:
                    ball.columns[n_columns], ball.column_index[column] = column, n_columns
                    ball.loss[n_columns] = system.value[column]
                    n_columns += 1
                if by_row.is_odd[entry]:
                    set_bit(bits, ball.column_index[column])
            if system.has_odd_right[row]:
                set_bit(bits, np.int64(_ODD_RIGHT))
            set_bit(bits, _FIRST_ROW + n_rows)
            ball.rows[n_rows], ball.row_index[row] = row, n_rows
            ball.loss[_FIRST_ROW + n_rows], ball.has_pivot[n_rows] = system.slack[row], False
            n_rows += 1
    return n_columns, n_rows


@routine
def _find_best_sum(ball: Ball, n_rows: int) -> int:
    """Search the ball's rows for the sum with the best cut, by Gaussian elimination modulo 2.

    The bits of greatest loss are cleared first. The best sum goes into the last row of `ball.sums`.
    Return the work done.
    """
    sums, pending, best_score, work = ball.sums, ball.pending, 0.0, 0
    clear_all_bits(sums[_BALL_SIZE], len(sums[_BALL_SIZE]))
    for bit in range(len(pending)):
        pending[bit] = ball.loss[bit]
    while True:
        bit, max_loss = 0, 1e-6
        for other in range(len(pending)):
            if pending[other] > max_loss:
                bit, max_loss = other, pending[other]
        if pending[bit] < max_loss:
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
                score, work = _score_cut(sums[row], ball.loss), work + 20
                if score > best_score:
                    best_score = score
                    copy_bits(sums[_BALL_SIZE], sums[row], len(sums[row]))


@routine
def _score_cut(bits: Words, loss: Floats) -> float:
    """Return the violation of a sum's cut, divided by the square root of its number of rows.

    It is 0 if the violation is too slight.
    """
    violation, n_rows = 0.5 * has_bit(bits, np.int64(_ODD_RIGHT)), 0
    for index in range(_N_WORDS):
        word = bits[index]
        while word and violation > _PARAMS.min_violation:
            bit, word = find_lowest(index, word), drop_lowest(word)
            violation, n_rows = violation - loss[bit] / 2, n_rows + int(bit >= _FIRST_ROW)
    return violation / np.sqrt(n_rows) if violation > _PARAMS.min_violation else 0.0
