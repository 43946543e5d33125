"""What the conformance rows cannot say of products, norms and factorisations."""

import time

import numpy as np
import pytest

import naught
import naught.nn.functional as F
from naught import linalg

RNG = np.random.default_rng(0)


def tensor(values):
    return naught.to_tensor(np.asarray(values, "float64"), stop_gradient=False)


def random(*shape):
    return tensor(RNG.standard_normal(shape))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-9, atol=1e-9, strict=False)
    assert actual.shape == list(np.shape(expected))


def test_addmm_over_nothing_keeps_the_addend():
    out = naught.addmm(naught.full([2, 3], 4.0), naught.zeros([2, 0]), naught.zeros([0, 3]), 0.5)
    assert out.tolist() == [[2.0] * 3] * 2


def test_addmm_does_not_read_an_addend_of_weight_0():
    one = tensor([[1]])
    assert naught.addmm(tensor([np.nan]), one, one, beta=0).item() == 1


def test_a_matrix_of_nothing():
    nothing = random(2, 0, 0)
    assert linalg.det(nothing).tolist() == [1, 1]
    assert linalg.slogdet(nothing).tolist() == [[1, 1], [0, 0]]
    assert linalg.norm(nothing, axis=[1, 2]).tolist() == [0, 0]
    assert_close(linalg.svd(random(3, 0), full_matrices=True)[0], np.eye(3))
    assert_close(linalg.lstsq(random(0, 3), random(0, 2))[0], np.zeros((3, 2)))


@pytest.mark.parametrize("size", [2, 40])
def test_singular_matrices(size):
    x = tensor([np.eye(size), np.ones((size, size))])
    for call in (linalg.inv, lambda a: linalg.solve(a, x), lambda a: linalg.matrix_power(a, -1)):
        with pytest.raises(ValueError, match="matrix 1 of the batch is singular"):
            call(x)
    with pytest.raises(ValueError, match=r"cholesky: matrix 1 .* leading minor of order 2"):
        linalg.cholesky(x)
    assert linalg.det(x).tolist() == [1, 0]
    assert linalg.slogdet(x).tolist() == [[1, 0], [0, -np.inf]]
    assert linalg.lu(x, get_infos=True)[2].tolist() == [0, 2]
    assert linalg.cond(x, 1).tolist() == [1, np.inf]
    assert linalg.matrix_rank(x).tolist() == [size, 1]
    assert_close(linalg.pinv(x, 1e-12)[1], np.ones((size, size)) / size**2)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("name", ["svd", "eigh", "eig", "pinv", "matrix_exp"])
def test_a_matrix_that_is_not_finite_spoils_only_itself(name, dtype, bad, capfd):
    values = np.tile(np.eye(3) + 1, (3, 1, 1)).astype(dtype)
    values[1, 2, 0] = bad
    results = getattr(linalg, name)(naught.to_tensor(values))
    for result in results if isinstance(results, tuple) else [results]:
        assert np.isnan(result.numpy()[1]).all()
        assert np.isfinite(result.numpy()[::2]).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("upper", [False, True])
def test_one_triangle_is_read(upper):
    whole = np.eye(20) * 3 + 0.5
    x = tensor(np.where(np.tri(20, dtype=bool).T if upper else np.tri(20), whole, np.nan))
    factor = np.linalg.cholesky(whole, upper=upper)
    assert_close(linalg.cholesky(x, upper), factor)
    assert_close(linalg.eigvalsh(x, "U" if upper else "L"), np.linalg.eigvalsh(whole))
    assert_close(linalg.cholesky_inverse(x * 0 + tensor(factor), upper), np.linalg.inv(whole))


@pytest.mark.parametrize(
    ("function", "gradient"),
    [
        (lambda x: linalg.svd(x)[1].sum(), np.eye(3)),
        (lambda x: linalg.eigh(x)[0].sum(), np.eye(3)),
        (lambda x: linalg.eigvals(x).real().sum(), np.eye(3)),
        (lambda x: linalg.norm(x, "nuc"), np.eye(3)),
        (lambda x: linalg.pinv(x).sum(), -np.ones((3, 3))),
        (lambda x: linalg.pinv(x, hermitian=True).sum(), -np.ones((3, 3))),
        (lambda x: linalg.lstsq(x, x.detach())[0].sum(), -np.ones((3, 3))),
    ],
)
def test_repeated_values_have_a_gradient(function, gradient):
    x = tensor(np.eye(3))
    function(x).backward()
    assert_close(x.grad, gradient)


def test_a_third_derivative():
    t = tensor(0.3)
    value = linalg.det(linalg.matrix_exp(t * tensor([[1, 2], [3, 4]])))
    for _ in range(3):
        [value] = naught.grad(value, t, create_graph=True)
    assert_close(value, 5**3 * np.exp(5 * 0.3))


def test_each_matrix_of_a_batch_is_scaled_for_itself():
    x = tensor([np.eye(2) * 600, np.eye(2) * -1e6, np.zeros((2, 2))])
    assert_close(linalg.matrix_exp(x), [np.eye(2) * np.exp(600), np.zeros((2, 2)), np.eye(2)])


def test_a_shared_matrix_is_not_copied_for_each_system():
    a, b = tensor(np.eye(300) * 2), random(2000, 300, 1)
    naught.cpu.reset_peak_memory()
    before = naught.cpu.memory_stats()
    linalg.solve(a, b).sum().backward()
    (a @ b).sum().backward()
    after = naught.cpu.memory_stats()
    assert after["peak"] - before["live"] < 40 * b.size * 8


def test_the_order_of_a_long_contraction():
    """From left to right the first product alone would have 10^10 elements."""
    u = naught.ones([100_000], "float64")
    assert naught.einsum("a,b,c,d,a,b,c,d->", *[u] * 8).item() == 1e20
    assert linalg.multi_dot([u[:, None], u[None], u]).shape == [100_000]


def test_the_most_operands():
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    step = np.array([[0.9, 0.1], [0.2, 0.8]])
    equation = ",".join(letters[i : i + 2] for i in RNG.permutation(51)) + "->aZ"
    start = time.process_time()
    assert_close(naught.einsum(equation, *[tensor(step)] * 51), np.linalg.matrix_power(step, 51))
    assert time.process_time() - start < 5


def test_random_equations():
    rng = np.random.default_rng(1)
    for _ in range(300):
        sizes = dict(zip("abcdE", rng.choice([0, 1, 2, 2, 3, 3, 4], 5), strict=True))
        terms = ["".join(rng.choice([*sizes], rng.integers(4))) for _ in range(rng.integers(1, 7))]
        used = rng.permutation(sorted(set("".join(terms))))
        equation = ",".join(terms) + rng.choice(["", "->" + "".join(used[: rng.integers(5)])])
        operands = [rng.standard_normal([sizes[label] for label in term]) for term in terms]
        assert_close(
            naught.einsum(equation, *map(tensor, operands)), np.einsum(equation, *operands)
        )


def test_einsum_gives_memory_of_its_own():
    x = naught.ones([2, 2])
    for equation in ("ij", "ji", "ii->i"):
        naught.einsum(equation, x)[...] = 0
    assert x.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("axes", "pairs"),
    [
        ([[0, 1], [1, 0]], ([0, 1], [1, 0])),
        ([[1, 0, 2], [0, 1]], ([1, 0, 2], [0, 1, 2])),
        (([2],), ([2], [2])),
        ([], 0),
        (naught.to_tensor([[0], [2]]), ([0], [2])),
        ([naught.to_tensor([0]), naught.to_tensor([1])], ([0], [1])),
        (naught.to_tensor([1, 2]), ([1, 2], [1, 2])),
    ],
)
def test_the_ways_to_name_the_axes_of_tensordot(axes, pairs):
    x, y = random(3, 3, 3), random(3, 3, 3)
    assert_close(x.tensordot(y, axes), np.tensordot(x.numpy(), y.numpy(), pairs))


def test_lowrank_finds_the_large_values():
    x = RNG.standard_normal((60, 3)) @ RNG.standard_normal((3, 40))
    u, s, v = linalg.svd_lowrank(tensor(x))
    assert (u.shape, s.shape, v.shape) == ([60, 6], [6], [40, 6])
    assert_close((u * s) @ v.T, x)


def test_lowrank_comes_to_the_gradient_of_svd():
    naught.seed(0)
    x, weights = tensor(np.eye(5, 4) * [8, 4, 1, 0.5] + RNG.random((5, 4)) / 4), random(5, 4)
    u, s, v = linalg.svd_lowrank(x, 2, niter=15)
    [actual] = naught.grad(((u * s) @ v.T * weights).sum(), x)
    u, s, vh = linalg.svd(x)
    [expected] = naught.grad(((u * s)[:, :2] @ vh[:2] * weights).sum(), x)
    assert_close(actual, expected.numpy())


def test_the_other_names_of_arguments():
    a, b = tensor(np.eye(2) * 2), tensor([3, -4])
    assert linalg.solve(A=a, B=b).tolist() == [1.5, -2]
    assert linalg.norm(input=b, ord=1, dim=0).item() == 7
    assert naught.outer(input=b, vec2=b).shape == [2, 2]


def pivots(*rows):
    return naught.to_tensor(rows, "int32")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: naught.einsum("ij,jk", x), "is for 2 operands, but 1 came"),
        (lambda x: naught.einsum("i", x), r"'i' names 1 axes, but operand 0 has shape \[2, 3\]"),
        (lambda x: naught.einsum("i1", x), "'i1' in the equation must be letters"),
        (lambda x: naught.einsum("iß", x), "must be letters"),
        (lambda x: naught.einsum("...i...", x), "at most one '...'"),
        (lambda x: naught.einsum("ij->i->j", x), "must be letters"),
        (lambda x: naught.einsum("ij->k", x), "the label 'k', which no operand has"),
        (lambda x: naught.einsum("ii", x), "'i' repeats in operand 0 with the sizes 2 and 3"),
        (lambda x: naught.einsum("ij,jk", x, x), "'j' has size 3 in operand 0 and 2 in operand 1"),
        (lambda x: naught.einsum("...,...", x, x.T), "'...' has size 2"),
        (lambda x: naught.einsum("ab,cd,ef,gh,ij,kl", *[x] * 6), "11"),
        (lambda x: naught.einsum(",".join(["ij"] * 65), *[x] * 65), "at most 64 operands"),
        (lambda x: naught.tensordot(x, x, 3), "axes must be from 0 to 2"),
        (lambda x: naught.tensordot(x, x, [0, 0]), "named twice"),
        (lambda x: naught.tensordot(x, x, [[0], [1]]), "do not broadcast"),
        (lambda x: naught.bmm(x[None], x.T.expand([2, 3, 2])), "batch sizes must match"),
        (lambda x: naught.cross(x, x, 0), "must have size 3"),
        (lambda x: naught.cross(x[:, :2], x[:, :2]), "must have size 3"),
        (lambda x: naught.cdist(x, x, compute_mode="fast"), "not 'fast'"),
        (lambda x: F.bilinear(x, x, x[None]), r"\[o, i, j\]"),
        (lambda x: linalg.multi_dot([x, x]), r"x\[0\] has shape"),
        (lambda x: linalg.inv(x[:0]), r"x must hold square matrices, not have shape \[0, 3\]"),
        (lambda x: linalg.det(x[0]), "at least 2 axes"),
        (lambda x: linalg.solve(x[:, :2], x.T), "as many rows"),
        (lambda x: linalg.qr(x, "raw"), "not 'raw'"),
        (lambda x: linalg.eigh(x[:, :2], "l"), "UPLO must be"),
        (lambda x: linalg.lstsq(x, x, driver="qr"), "not 'qr'"),
        (lambda x: linalg.lu_unpack(x, pivots(1)), r"y must have shape \[2\]"),
        (lambda x: linalg.matrix_norm(x, 3), "p must be 'fro'"),
        (lambda x: linalg.matrix_norm(x, axis=[0]), "two axes"),
        (lambda x: linalg.norm(x, "max"), "not 'max'"),
        (lambda x: linalg.matrix_rank(x, 1.0, atol=1.0), "either tol"),
        (lambda x: linalg.cov(x, fweights=x[0] / 2), "whole numbers"),
        (lambda x: linalg.cov(x, aweights=-x[0]), "not be negative"),
        (lambda x: linalg.svd_lowrank(x, -1), "q must not be negative"),
    ],
)
def test_wrong_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(naught.ones([2, 3]))


@pytest.mark.parametrize("row", [0, 3])
def test_pivots_are_checked(row):
    x = naught.eye(2)
    with pytest.raises(IndexError, match=f"lu_solve: pivots must be from 1 to 2, not {row}"):
        linalg.lu_solve(x, x, pivots(1, row))
