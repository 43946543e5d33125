"""Ways of calling that Paddle programs rely on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import check

import naught


def test_out_takes_the_shape_of_the_result():
    out = naught.empty([0])
    assert naught.exp(naught.zeros([2]), out=out) is out
    assert out.tolist() == [1, 1]


def test_a_shape_may_come_as_separate_sizes():
    assert naught.ones(2, 3, dtype="int32").reshape(3, 2).transpose(1, 0).tile(2, 1).shape == [4, 3]


def test_a_list_of_tensors_keeps_their_dtype():
    assert naught.to_tensor([naught.ones([], "float64")]).dtype == naught.float64


def test_clip_keeps_a_floating_dtype():
    assert naught.ones([2]).clip(naught.zeros([1], "float64")).dtype == naught.float32


def test_a_sum_in_bool_does_not_wrap():
    assert naught.ones([256], "bool").sum(dtype="bool").item() is True


def test_arange_stops_short_of_an_end_that_only_rounding_moves():
    assert_allclose(naught.arange(1, 1.3, 0.1).numpy(), [1, 1.1, 1.2])


def test_out_is_untouched_by_a_result_that_it_cannot_take():
    out = naught.to_tensor([7])
    with pytest.raises(TypeError, match="exp"):
        naught.exp(naught.zeros([2]), out=out)
    assert out.tolist() == [7]


def test_new_tensors_take_the_dtype_unless_one_is_given():
    x = naught.to_tensor([1, 2], "int32")
    check(x.new_zeros([0, 4]), np.zeros([0, 4]), "int32")
    check(x.new_ones(2, 1, dtype=None), [[1], [1]], "int32")
    check(x.new_full([2], 0.5, dtype="float64"), [0.5, 0.5], "float64")
    assert x.new_empty(size=[3]).shape == [3]


def test_reversed_walks_the_first_axis():
    assert [row.item() for row in reversed(naught.arange(3))] == [2, 1, 0]
