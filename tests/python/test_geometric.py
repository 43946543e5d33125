"""Segments, messages and sampled neighbourhoods."""

import numpy as np
import pytest
from support import check, check_zero_gradient, leaf, raises

import naught
from naught import geometric

SEGMENT_OPERATORS = [f"segment_{name}" for name in ("sum", "mean", "max", "min")]


def ids(*values):
    return naught.to_tensor(values, "int64")


@pytest.mark.parametrize("name", SEGMENT_OPERATORS)
def test_empty_segments_are_zero(name):
    operator = getattr(geometric, name)
    check(operator(leaf([-2, 5]), ids(1, 3), out_size=5), [0, -2, 0, 5, 0])
    nothing = leaf(np.zeros((0, 3)))
    assert operator(nothing, ids()).shape == [0, 3]
    result = operator(nothing, ids(), out_size=2)
    result.backward()
    check(result, np.zeros((2, 3)))
    check_zero_gradient(nothing)


@pytest.mark.parametrize("reduce_op", ["sum", "mean", "max", "min"])
def test_a_graph_without_edges(reduce_op):
    x = leaf([[1, 2], [3, 4]])
    result = geometric.send_u_recv(x, ids(), ids(), reduce_op)
    result.backward()
    check(result, np.zeros((2, 2)))
    check_zero_gradient(x)


def test_ties_share_the_gradient():
    x = leaf([2, 2, 1, 7])
    geometric.segment_max(x, ids(0, 0, 0, 1)).backward()
    check(x.grad, [0.5, 0.5, 0, 1])


@pytest.mark.parametrize("bad", [-1, 2])
def test_an_id_out_of_range_is_named(bad):
    with raises(IndexError, f"segment_sum: .*{bad}"):
        geometric.segment_sum(leaf([1, 2]), ids(0, bad), out_size=2)
    with raises(IndexError, f"send_u_recv: .*{bad}"):
        geometric.send_u_recv(leaf([1, 2]), ids(bad), ids(0))


def test_neighbours_are_drawn_evenly_and_without_replacement():
    naught.seed(0)
    row, colptr, draws = ids(10, 11, 20, 21, 22, 23), ids(0, 2, 2, 6), 2000
    neighbors, count, edges = geometric.sample_neighbors(
        row, colptr, ids(*[2] * draws, 1, 0), 3, eids=row + 100, return_eids=True
    )
    check(count, [3] * draws + [0, 2], "int32")
    check(edges, neighbors.numpy() + 100)
    check(neighbors[-2:], [10, 11])
    triples = np.sort(neighbors.numpy()[:-2].reshape(draws, 3))
    assert np.diff(triples).all()
    assert np.abs(np.bincount(triples.ravel() - 20) / draws - 0.75).max() < 0.04


def test_a_malformed_graph_is_refused():
    with raises(ValueError, "sample_neighbors: colptr"):
        geometric.sample_neighbors(ids(1, 2), ids(0, 3), ids(0))
    with raises(ValueError, "reindex_graph: count"):
        geometric.reindex_graph(ids(1, 2), ids(3), ids(2, -1))
