"""The depth-first search of branch and bound.

Its stack is kept in arrays, so that it can pause and resume at any step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.exact.covering import Cover, choose_branches
from cliquekit.solvers.exact.roots import Roots
from cliquekit.solvers.exact.sizing import Sizing, narrow_branches
from cliquekit.solvers.exact.subproblem import Subproblem, build_subproblem
from cliquekit.solvers.kernels.bitsets import (
    Words,
    clear_all_bits,
    clear_bit,
    copy_bits,
    count_words,
    drop_lowest,
    find_highest,
    find_lowest,
    has_any_bit,
    set_bit,
)
from cliquekit.solvers.kernels.jit import helper, kernel, new_record, view_helper
from cliquekit.solvers.kernels.monitor import Counters, Monitor, take_step, update_incumbent
from cliquekit.solvers.kernels.node_set import Nodes

BETWEEN_ROOTS = -1  # the depth of a search that is about to enter its next root


class Position:
    """Where one worker is in the search."""

    depth: int  # nodes in the clique besides the root
    rank: int  # the current root's index in the queue
    stride: int  # the number of workers, which take the roots in turn
    is_done: bool


class Stack(NamedTuple):
    """The state of the depth-first search, with one row for each depth."""

    position: Position
    clique: Nodes
    weight: NDArray[np.float64]
    candidates: Words
    branches: Words  # the candidates that are still to be tried
    gain: NDArray[np.float64]  # what each candidate would add; without edge weights, only row 0


def new_stack(sub: Subproblem, max_depth: int, worker: int, n_workers: int) -> Stack:
    """Allocate the stack of one worker, which starts at root number `worker` of the queue."""
    position, capacity = new_record(Position), len(sub.node_of)
    position.depth, position.rank, position.stride = BETWEEN_ROOTS, worker, n_workers
    sets = np.empty((2, max_depth + 1, count_words(capacity)), np.uint64)
    gain = np.empty((max_depth + 1 if len(sub.edge_weight) else 1, capacity))
    return Stack(
        position,
        np.empty(max_depth + 1, np.uint32),
        np.empty(max_depth + 1),
        sets[0],
        sets[1],
        gain,
    )


@kernel
def run_slice(
    roots: Roots,
    sub: Subproblem,
    stack: Stack,
    cover: Cover,
    sizing: Sizing | None,
    monitor: Monitor,
) -> None:
    """Run branch and bound until the slice is over or no root can beat the incumbent."""
    position, counters = stack.position, monitor.counters
    while backtrack_to_next(roots, sub, stack, counters) and take_step(counters):
        if position.depth == BETWEEN_ROOTS:
            counters.work_left -= enter_root(roots, sub, stack)
        else:
            enter_branch(sub, stack)
        position.depth += 1
        depth = position.depth
        update_incumbent(monitor, stack.clique[: depth + 1], stack.weight[depth])
        candidates, branches = stack.candidates[depth], stack.branches[depth]
        gain, gap = get_gains(stack), counters.weight_to_beat - stack.weight[depth]
        if gap >= 0:
            counters.work_left -= choose_branches(sub, cover, candidates, gain, gap, branches)
        else:  # the clique is heavy enough, but too small
            copy_bits(branches, candidates, sub.extent.n_words)
        if sizing is not None:
            min_added, max_added = counters.min_size - depth - 1, counters.max_size - depth - 1
            counters.work_left -= narrow_branches(
                sub, cover, sizing, candidates, gain, gap, min_added, max_added, branches
            )


@helper
def backtrack_to_next(roots: Roots, sub: Subproblem, stack: Stack, counters: Counters) -> bool:
    """Back up to the next untried branch or root, and return whether the search goes on.

    It ends when no root is left whose bound beats the incumbent.
    """
    position = stack.position
    while position.depth != BETWEEN_ROOTS and not has_any_bit(
        stack.branches[position.depth], sub.extent.n_words
    ):
        position.depth -= 1
        position.rank += position.stride * (position.depth == BETWEEN_ROOTS)
    is_past_the_end = position.rank >= len(roots.queue)
    position.is_done = (
        is_past_the_end or roots.bound[roots.queue[position.rank]] <= counters.weight_to_beat
    )
    return not position.is_done


@view_helper
def get_gains(stack: Stack) -> NDArray[np.float64]:
    """Return the weight that each candidate would add to the clique at the current depth."""
    return stack.gain[min(stack.position.depth, len(stack.gain) - 1), :]


@helper
def enter_root(roots: Roots, sub: Subproblem, stack: Stack) -> int:
    """Build the next root's subproblem, and start a clique with that root. Return the work done."""
    root = roots.queue[stack.position.rank]
    work = build_subproblem(sub, roots, root, stack.gain[0])
    stack.clique[0], stack.weight[0] = root, roots.node_weight[root]
    clear_all_bits(stack.candidates[0], sub.extent.n_words)
    for number in range(sub.extent.n_nodes):
        set_bit(stack.candidates[0], number)
    return work


@helper
def enter_branch(sub: Subproblem, stack: Stack) -> np.uint64:
    """Add the next branch node to the clique, fill in the next depth's row, and return the node.

    The highest number goes first, which is in the outermost core. It also leaves this depth's
    candidates, so that no later branch repeats its cliques.
    """
    depth, last = stack.position.depth, sub.extent.n_words - 1
    while not stack.branches[depth, last]:
        last -= 1
    chosen = find_highest(last, stack.branches[depth, last])
    clear_bit(stack.branches[depth], chosen)
    clear_bit(stack.candidates[depth], chosen)
    gain = get_gains(stack)
    stack.clique[depth + 1] = sub.node_of[chosen]
    stack.weight[depth + 1] = stack.weight[depth] + gain[chosen]
    for index in range(sub.extent.n_words):
        word = stack.candidates[depth, index] & sub.adjacent[chosen, index]
        stack.candidates[depth + 1, index] = word
        while word and len(sub.edge_weight):
            node, word = find_lowest(index, word), drop_lowest(word)
            stack.gain[depth + 1, node] = gain[node] + sub.edge_weight[chosen, node]
    return chosen
