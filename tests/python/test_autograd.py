"""The graph: backward, grad, hooks, recording modes, lifetimes and threads."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import check, check_zero_gradient, finite_differences, leaf, raises, run_python

import naught


class TestBackward:
    def test_matches_finite_differences_on_a_graph_with_shared_nodes(self):
        def function(library, x):
            hidden = library.tanh(x @ x[::-1].transpose([1, 0]))
            return (hidden * hidden[0] + library.exp(hidden).sum(1) / (2 + hidden)).mean()

        array = np.random.default_rng(0).normal(size=[3, 4])
        x = leaf(array)
        function(naught, x).backward()
        check(x.grad, finite_differences(lambda at: function(np, at), array), atol=1e-8)

    def test_visits_a_shared_node_once_however_many_paths_reach_it(self):
        x = out = leaf(1)
        for _ in range(100):
            out = out + out
        out.backward()
        check(x.grad, 2.0**100)

    def test_is_seeded_with_ones_or_with_the_given_tensor(self):
        x = leaf([1, 2])
        (x * x).backward()
        check(x.grad, [2, 4])
        (x * x).backward(naught.to_tensor([10, 100], "float64"))
        check(x.grad, [22, 404])

    def test_takes_several_roots_of_which_one_may_feed_another(self):
        x = leaf([1, 2])
        hidden = x * 3
        naught.autograd.backward([hidden, hidden * hidden], [naught.full_like(x, 100), None])
        check(x.grad, [318, 336])

    def test_gives_each_leaf_its_own_shape_and_dtype(self):
        narrow, wide = leaf([[1], [2]], "float16"), leaf([3, 4, 5])
        (narrow * wide).backward()
        check(narrow.grad, [[12], [12]], "float16")
        check(wide.grad, [3, 3, 3], "float64")

    def test_gives_a_complex_leaf_the_direction_of_steepest_ascent(self):
        z = leaf([3 + 4j], "complex128")
        (z.abs() + (z * (1 + 2j)).real()).backward()
        check(z.grad, [(0.6 + 0.8j) + (1 - 2j)])

    def test_leaves_share_no_memory_with_each_other_or_with_the_seed(self):
        x, y, seed = leaf([1, 2]), leaf([3, 4]), naught.ones([2], "float64")
        (x + y).backward(seed)
        x.grad.scale_(5)
        x.sum().backward()
        check(x.grad, [6, 6])
        check(y.grad, [1, 1])
        check(seed, [1, 1])

    def test_a_gradient_that_was_broadcast_can_be_written(self):
        x = leaf([1, 2])
        x.sum().backward()
        x.grad[0] = 7
        check(x.grad, [7, 1])

    def test_an_unused_piece_contributes_zeros(self):
        x = leaf([1, 2, 3])
        x.split([1, 0, 2])[0].backward()
        check(x.grad, [1, 0, 0])

    def test_passes_by_constants_integers_and_detached_tensors(self):
        x, constant = leaf([1.5, 2.5]), naught.ones([2], "float64")
        (x * constant + x.detach() * 10 + x.cast("int64") * 100).backward()
        check(x.grad, [1, 1])
        assert constant.grad is None

    def test_stop_gradient_cuts_an_intermediate_result_from_its_history(self):
        x = leaf(3)
        hidden = x * 2
        hidden.stop_gradient = True
        (hidden * x).backward()
        check(x.grad, 6)

    def test_refuses_a_seed_of_another_shape(self):
        x = leaf([1, 2])
        with raises(ValueError, match=r"^backward.*\[3\].*\[2\]|^backward.*\[2\].*\[3\]"):
            (x * 2).backward(naught.ones([3], "float64"))
        assert x.grad is None


def test_clearing_and_setting_a_gradient():
    x = leaf([1, 2])
    (x * np.inf).backward()
    x.clear_grad()
    check_zero_gradient(x)
    x.clear_grad(set_to_zero=False)
    assert x.grad is None
    x.grad = naught.full_like(x, 5)
    x.backward()
    check(x.grad, [6, 6])
    with raises(ValueError, match=r"\[3\]"):
        x.grad = naught.ones([3], "float64")


def test_only_a_result_that_asks_keeps_its_gradient():
    first = leaf([1, 2]) * 2
    second = first * 3
    second.retain_grads()
    (second * second).backward()
    assert first.grad is None and not second.is_leaf
    check(second.grad, [12, 24])


class TestGrad:
    def test_reaches_leaves_and_intermediates_and_stores_nothing(self):
        x, other = leaf([1, 2]), leaf(1)
        hidden = x * 3
        seed = naught.to_tensor([1, 10], "float64")
        for_x, for_hidden = naught.grad(hidden * hidden * other, [x, hidden], seed)
        check(for_x, [18, 360])
        check(for_hidden, [6, 120])
        assert for_x.stop_gradient and x.grad is None and other.grad is None

    def test_of_a_tensor_for_itself(self):
        x = leaf([1, 2])
        check(naught.grad(x, x)[0], [1, 1])

    def test_an_unused_input_is_an_error_unless_allowed(self):
        x, unused = leaf(1), leaf(2)
        with raises(ValueError, match="allow_unused"):
            naught.grad(x * 2, [x, unused])
        for_x, for_unused = naught.grad(x * 2, [x, unused], allow_unused=True)
        check(for_x, 2)
        assert for_unused is None

    def test_an_input_behind_an_empty_result_is_not_unused(self):
        x = leaf([1, 2])
        check(naught.grad(x[x > 5].mean(), x)[0], [0, 0])

    def test_no_grad_vars_block_their_paths(self):
        x = leaf(2)
        blocked = x * 10
        check(naught.grad(blocked + x * x, x, no_grad_vars=[blocked])[0], 4)

    def test_create_graph_gives_derivatives_of_every_order(self):
        x = leaf(0.7)
        out = naught.exp(2 * x) + naught.sin(x)
        for order in range(1, 6):
            (out,) = naught.grad(out, x, create_graph=True)
            check(out, 2**order * np.exp(1.4) + np.sin(0.7 + order * np.pi / 2))

    def test_a_gradient_is_differentiable_in_its_seed(self):
        x, seed = leaf([1, 2]), leaf([5, 6])
        (gradient,) = naught.grad(x**3, x, seed, create_graph=True)
        gradient.sum().backward()
        check(seed.grad, [3, 12])
        check(x.grad, [30, 72])


class TestHooks:
    def test_see_the_total_once_and_may_replace_it_in_turn(self):
        x, seen = leaf([1, 2]), []
        hidden = x * 1
        hidden.register_hook(lambda grad: seen.append(grad.tolist()))
        hidden.register_hook(lambda grad: grad + 1)
        x.register_hook(lambda grad: grad * 10)
        (hidden * 2 + hidden * 3).backward()
        assert seen == [[5, 5]]
        check(x.grad, [60, 60])

    def test_run_for_grad_and_for_empty_tensors(self):
        x, seen = leaf(np.zeros([0, 3])), []
        x.register_hook(lambda grad: seen.append(grad.shape))
        naught.grad(x.sum(), x)
        assert seen == [[0, 3]]

    def test_can_be_removed_even_by_themselves(self):
        x, removals = leaf(1), []
        handle = x.register_hook(lambda grad: removals.append(handle.remove()) or grad * 10)
        (x * 2).backward()
        (x * 2).backward()
        check(x.grad, 22)
        assert removals == [True] and not handle.remove()

    def test_outlive_the_tensor_they_were_put_on(self):
        x = leaf(1)
        hidden = x + 1
        hidden.register_hook(lambda grad: -grad)
        out = hidden + 1
        del hidden
        out.backward()
        check(x.grad, -1)

    def test_may_run_another_backward(self):
        x, other = leaf(1), leaf(2)
        inner = other * other
        x.register_hook(lambda grad: inner.backward(grad))
        (x * 3).backward()
        check(other.grad, 12)

    def test_an_exception_reaches_the_caller_and_leaves_autograd_usable(self):
        x = leaf(1)
        handle = x.register_hook(lambda grad: {}["missing"])
        with raises(KeyError, match="missing"):
            (x * 2).backward()
        handle.remove()
        (x * 3).backward()
        check(x.grad, 3)

    @pytest.mark.parametrize(
        ("hook", "error"), [(lambda grad: grad[:1], ValueError), (lambda grad: "no", TypeError)]
    )
    def test_must_return_a_gradient_that_fits(self, hook, error):
        x = leaf([1, 2])
        x.register_hook(hook)
        with raises(error, match="hook"):
            (x * 2).backward()


class TestRecordingModes:
    def test_nest_and_are_restored_after_an_exception(self):
        x = leaf(1)
        with pytest.raises(KeyError), naught.no_grad():
            assert (x * 2).stop_gradient and x[None].stop_gradient
            with naught.enable_grad():
                assert not (x * 2).stop_gradient
            assert not naught.is_grad_enabled()
            raise KeyError
        assert not (x * 2).stop_gradient

    def test_belong_to_one_thread(self):
        x = leaf(1)
        with naught.no_grad(), ThreadPoolExecutor(1) as pool:
            assert not pool.submit(lambda: x * 2).result().stop_gradient

    def test_do_not_stop_backward_through_an_earlier_graph(self):
        x = leaf(3)
        out = x * x
        with naught.no_grad():
            out.backward()
            assert not naught.is_grad_enabled()
        check(x.grad, 6)


class TestLifetimes:
    @pytest.mark.parametrize("size", [0, 2])
    def test_backward_frees_the_graph_unless_it_is_retained(self, size):
        x = leaf(np.ones(size))
        out = x * x
        out.backward(retain_graph=True)
        out.backward()
        with raises(RuntimeError, match="retain_graph"):
            out.backward()
        check(x.grad, np.full(size, 4))

    def test_a_graph_outlives_the_leaves_that_nobody_holds(self):
        x = leaf(2)
        (x * leaf(5)).backward()
        check(x.grad, 5)

    @pytest.mark.parametrize(
        "finish",
        [naught.exp, naught.Tensor.tanh_, lambda x: x[1:].sin_(), naught.nn.functional.softmax],
        ids=["exp", "in place", "view", "softmax"],
    )
    def test_dropping_a_result_frees_its_graph(self, finish):
        def hook(grad):
            return grad

        hidden = leaf([1, 2]) * 1
        hidden.register_hook(hook)
        out, reference = finish(hidden), weakref.ref(hook)
        del hook, hidden
        assert reference() is not None
        del out
        assert reference() is None

    def test_a_deep_chain_runs_backward_and_is_freed_without_recursion(self):
        output = run_python(f"""
            import naught

            naught.set_device({naught.get_device()!r})
            x = naught.to_tensor(1.0, stop_gradient=False)
            for run_backward in [True, False]:
                out = x
                for _ in range(200_000):
                    out = out * x
                if run_backward:
                    out.backward()
                del out
            print(x.grad.item())
        """)
        assert float(output) == 200_001


def test_threads_accumulate_into_one_leaf():
    x = leaf(np.ones(50_000))

    def work(factor):
        for _ in range(25):
            (x * factor).sum().backward()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(1, 9)))
    check(x.grad, np.full(x.shape, 25 * 36))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shapes",
    [
        [(700, 333), (333,), (700, 1)],
        [(300, 1, 2), (1, 401, 2), ()],
        [(9, 5, 4001), (9, 1, 1), (5, 1)],
        [(70001, 3), (3,), (1, 1)],
        [(1, 5), (5,), (0, 1)],
    ],
)
def test_gradients_of_several_broadcast_operands(shapes, dtype):
    rng = np.random.default_rng(0)
    a, b, t = (rng.uniform(0.5, 1, shape).astype(dtype) for shape in shapes)
    seed = rng.uniform(0.5, 1, np.broadcast_shapes(*shapes)).astype(dtype)
    leaves = [naught.to_tensor(each, stop_gradient=False) for each in (a, b, t)]
    found = naught.grad(naught.lerp(*leaves), leaves, naught.to_tensor(seed))

    wide = seed.astype(np.longdouble)  # NumPy sums along a leading axis one row at a time.
    for gradient, full in zip(found, [wide * (1 - t), wide * t, wide * (b - a)], strict=True):
        padded = [1] * (full.ndim - gradient.ndim) + gradient.shape
        axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
        error = abs(gradient.numpy().reshape(padded) - full.sum(axes, keepdims=True))
        assert (error <= 8 * np.finfo(dtype).eps * wide.sum(axes, keepdims=True)).all()
