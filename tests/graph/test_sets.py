"""The forms that `Graph.from_sets` takes."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cliquekit as ck

SETS = [["lamp", "desk", "lamp"], ("desk",), {"lamp", "rug"}, []]
MATRIX = np.array([[1, 1, 0, 0], [0, 1, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0]])
STORED_ZERO = sparse.coo_array(([1, 1, 1, 2, 1, 0], ([0, 0, 1, 2, 2, 3], [0, 1, 1, 0, 3, 0])))


@pytest.mark.parametrize(
    "sets", [SETS, dict(enumerate(SETS)), pd.Series(SETS), MATRIX, MATRIX > 0, STORED_ZERO]
)
def test_every_form_gives_the_same_graph(sets):
    graph = ck.Graph.from_sets(sets, node_weight=[90, 60, 50, 1])
    assert repr(graph) == "<Graph: 4 sets of 3 items, node weights>"
    assert graph.n_edges == 4
    assert sorted(ck.maximal_cliques(graph)) == [[0, 3], [1, 2, 3]]


def test_an_array_of_other_numbers_lists_items():
    assert ck.solve(ck.Graph.from_sets(np.array([[0, 1, 2], [2, 3, 4], [3, 4, 5]]))).nodes == [0, 2]


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_weights_with_labels_follow_those_and_not_their_order(kind):
    graph = ck.Graph.from_sets({"a": [1], "b": [1]}, kind({"b": 2, "a": 5}))
    assert ck.solve(graph).nodes == ["a"]


def test_the_columns_of_a_sorted_table_stay_together():
    table = pd.DataFrame({"items": [[1], [1], [2]], "price": [5, 2, 3]}).sort_values("price")
    assert ck.solve(ck.Graph.from_sets(table["items"], table["price"])).nodes == [2, 0]
    assert ck.solve(ck.Graph.from_sets([*table["items"]], table["price"])).nodes == [1, 2]


def test_no_sets_make_an_empty_packing():
    assert ck.solve(ck.Graph.from_sets([])).optimal
    assert ck.solve(ck.Graph.from_sets([[]] * 200)).weight == 200


@pytest.mark.parametrize(
    ("sets", "weights", "message"),
    [
        ({"a": "lamp"}, None, r"set 'a' must be a list of items, such as \['lamp'\]"),
        ([1, 2], None, "set 0 must be a list"),
        ([[[1]]], None, "not hashable"),
        ([[1.0, np.nan]], None, "holds nan"),
        ([["a", None]], None, "holds None"),
        ([["a", pd.NA]], None, "holds <NA>"),
        (MATRIX.tolist(), None, "rows of a matrix"),
        (np.eye(2), None, "rows of a matrix"),
        ({"a": [1], "b": [1]}, pd.Series({"b": 9, "A": 1}), "no weight for set 'a'"),
        (pd.DataFrame({"set": [1], "item": [2]}), None, "groupby"),
        (pd.Series([[1], [2]], ["a", "a"]), None, "same label"),
        ([[1], [2]], [1], "each of 2 nodes"),
        ({"a": [1]}, {"b": 1}, "no weight for set 'a'"),
    ],
)
def test_bad_input_is_refused(sets, weights, message):
    with pytest.raises(ck.InputError, match=message):
        ck.Graph.from_sets(sets, weights)
