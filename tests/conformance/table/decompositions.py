import numpy as np

from ..harness.domains import ANY, UNIT, WELL_CONDITIONED, Domain, between, hermitian, prepared
from ..harness.dtypes import COMPLEX, always, complex_of, real_part, same
from ..harness.row import ByCall, Unlike, each, only
from .linalg import is_batched, wrong_gradient
from .solvers import ANY_SHAPE, SQUARES, UNCONJUGATED, adjoint, factoring


def spaced(count):
    """Values far enough apart for their vectors to be well defined, the largest first."""
    return np.linspace(3, 1, count)


def with_singular_values(x):
    u, s, vh = np.linalg.svd(x, full_matrices=False)
    return (u * spaced(s.shape[-1])) @ vh


def with_eigenvalues(x):
    q = np.linalg.qr(x)[0]
    return hermitian((q * (2 * spaced(x.shape[-1]) - 3.3)) @ adjoint(q))


def nearly_normal(x):
    """Its eigenvalues are spread around a circle, in conjugate pairs and one that may be left."""
    q, n = np.linalg.qr(x)[0], x.shape[-1]
    angles = (np.arange(n) // 2 + 0.5) * 2 * np.pi / max(n, 1)
    turns = np.diag(np.sin(angles) * (np.arange(n) % 2 == 0), 1)[:n, :n]
    normal = 2 * (np.diag(np.cos(angles)) + turns - turns.T)
    return q @ (normal + np.triu(x, 2) / (n + 1)) @ adjoint(q)


SEPARATED = prepared(with_singular_values, ANY)
SEPARATED_HERMITIAN = prepared(with_eigenvalues, ANY, tangent=hermitian)
DIAGONALISABLE = prepared(nearly_normal, UNIT)
REFLECTIONS = prepared(lambda x: x / np.sqrt(x.shape[-2] + 1), UNIT)
TOLERANCE = Domain(lambda rng, shape, dtype, sizes: rng.choice([0.0, 0.43, 1.61], shape), "float64")


# What does not depend on the choice of vectors, or on their order.


def weighted(vectors, weights):
    return (vectors * weights[..., None, :]) @ adjoint(vectors)


def of_basis(vectors, weights):
    """Columns past the weights count only as a space."""
    k = weights.shape[-1]
    rest = vectors[..., k:]
    whole = weighted(vectors[..., :k], weights)
    return whole + rest @ adjoint(rest) if rest.shape[-1] else whole


def of_svd(u, s, vh):
    k = s.shape[-1]
    return s, u[..., :k] @ vh[..., :k, :], of_basis(u, s + 1), of_basis(adjoint(vh), s + 2)


def of_complete_qr(q, r):
    k = min(r.shape[-2:])
    return q[..., :k], r, q[..., k:] @ adjoint(q[..., k:])


def power_sums(w):
    return [(w * w).sum(-1) / (w.shape[-1] + 1), (w * w.conj() * w).sum(-1) / (w.shape[-1] + 1)]


def spectral(name, pattern, reference, domains, variants=({},), **options):
    """The error of a vector is that of the matrix, over the gap to the next value."""
    return factoring(name, pattern, reference, domains, variants, **{"ulps": 256} | options)


def svd(x, full_matrices=False):
    return np.linalg.svd(x, full_matrices)


def svd_lowrank(x, q=6, niter=2, M=0):
    u, s, vh = svd(x - M)
    return u[..., :q], s[..., :q], adjoint(vh)[..., :q]


def pca_lowrank(x, q=6, center=True, niter=2):
    return svd_lowrank(x, q, M=x.sum(-2, keepdims=True) / max(x.shape[-2], 1) if center else 0)


def of_lowrank(u, s, v):
    return of_svd(u, s, adjoint(v))


def householder_product(x, tau):
    m, n = x.shape[-2:]
    if tau.shape[:-1] != x.shape[:-2] or tau.shape[-1] > n:
        raise ValueError
    vectors = np.tril(x, -1) + np.eye(m, n)
    q = np.broadcast_to(np.eye(m, n, dtype=x.dtype), x.shape)
    for i in reversed(range(tau.shape[-1])):
        v = vectors[..., i, None]
        q = q - tau[..., i, None, None] * v @ (adjoint(v) @ q)
    return q


def ormqr(x, tau, y, left=True, transpose=False):
    q = householder_product(x, tau)
    q = q.mT if transpose else q
    return q @ y if left else y @ q


def pinv(x, rcond=1e-15, hermitian=False):
    return np.linalg.pinv(x, rcond, hermitian and x.size > 0)


def matrix_rank(x, tol=None, hermitian=False, atol=0, rtol=1e-5):
    s = np.linalg.svdvals(x)
    limit = np.maximum(atol, rtol * s.max(-1, initial=0)) if tol is None else tol
    return (s > np.asarray(limit)[..., None]).sum(-1)


def lstsq(x, y, rcond=1e-6, driver="gelsy"):
    m, n = x.shape[-2:]
    solution = np.linalg.pinv(x, rcond) @ y
    rank, none = matrix_rank(x, rtol=rcond), np.zeros(0)
    has_residuals = m > n and driver != "gelsy" and (rank == n).all()
    residuals = (np.abs(x @ solution - y) ** 2).sum(-2) if has_residuals else none
    values = np.linalg.svdvals(x) if driver in ("gelsd", "gelss") else none
    return solution, residuals, none.astype(int) if driver == "gels" else rank, values


def lstsq_dtypes(case):
    rank = "int64" if case.keywords.get("driver") == "gels" else "int32"
    return [case.dtype, real_part(case.dtype), rank, real_part(case.dtype)]


VALUES_FIRST = (real_part, same)
TRIANGLES = each(UPLO=["U"])
TAU = between(0.3, 1)
BATCHES = wrong_gradient(when=is_batched)
SVD = [wrong_gradient(when=lambda case: case.dtype in COMPLEX or case.keywords)]
LOWRANK = [UNCONJUGATED, Unlike("Paddle's gradient crashes", gradient_only=True)]

ROWS = [
    factoring("qr", ANY_SHAPE, np.linalg.qr, WELL_CONDITIONED, each(mode=["r"])),
    factoring("qr", ANY_SHAPE, np.linalg.qr, WELL_CONDITIONED, only(mode=["complete"]),
              through=of_complete_qr),
    factoring("householder_product", "a b+c c, a c | b+2 b+1, b", householder_product,
              [REFLECTIONS, TAU], magnitude=16),
    factoring("ormqr", "a c c, a c, a c b | c+1 c, c, c b", ormqr, [REFLECTIONS, TAU, UNIT],
              magnitude=16),
    factoring("ormqr", "c c, c, c c", ormqr, [REFLECTIONS, TAU, UNIT],
              only(left=[False], transpose=[True]), magnitude=16),

    spectral("svd", ANY_SHAPE, svd, SEPARATED, each(full_matrices=[True]), through=of_svd,
             result=VALUES_FIRST, paddle=SVD),
    factoring("svdvals", ANY_SHAPE, np.linalg.svdvals, SEPARATED, result=real_part),
    # These are exact where q reaches the rank, and come as close with enough iterations.
    spectral("svd_lowrank", "a 3 b | b 3", svd_lowrank, SEPARATED, through=of_lowrank,
             result=VALUES_FIRST, paddle=LOWRANK),
    # The rounding in its gradient depends on the random sketch: see tests/python/test_linalg.py.
    spectral("svd_lowrank", "a 3 b | b 3", svd_lowrank, SEPARATED, [{"q": 2, "niter": 30}],
             through=of_lowrank, result=VALUES_FIRST, paddle=LOWRANK, differentiable=False),
    spectral("svd_lowrank", "b 3, M=1 3", svd_lowrank, [SEPARATED, between(0, 0.02)],
             through=of_lowrank, result=VALUES_FIRST, paddle=LOWRANK),
    spectral("pca_lowrank", "a b+7 2", pca_lowrank, SEPARATED,
             each(q=[2], center=[False], niter=[3]), through=of_lowrank, result=VALUES_FIRST,
             paddle=LOWRANK),

    spectral("eigh", SQUARES, np.linalg.eigh, SEPARATED_HERMITIAN, TRIANGLES, result=VALUES_FIRST,
             through=lambda w, v: (w, weighted(v, w * w)), paddle=[BATCHES]),
    factoring("eigvalsh", SQUARES, np.linalg.eigvalsh, SEPARATED_HERMITIAN, TRIANGLES,
              result=real_part, paddle=[BATCHES]),
    spectral("eig", SQUARES, lambda x: [each + 0j for each in np.linalg.eig(x)], DIAGONALISABLE,
             through=lambda w, v: (*power_sums(w), weighted(v, w)), result=complex_of,
             paddle=[BATCHES]),
    factoring("eigvals", SQUARES, lambda x: np.linalg.eigvals(x) + 0j, DIAGONALISABLE,
              through=power_sums, result=complex_of),

    factoring("pinv", ANY_SHAPE, pinv, WELL_CONDITIONED, paddle=[UNCONJUGATED]),
    spectral("pinv", "a 3 b", pinv, SEPARATED, only(rcond=[0.5]), paddle=[UNCONJUGATED]),
    factoring("pinv", "a 3 3 | 3 3", pinv, SEPARATED_HERMITIAN,
              [{"hermitian": True}, {"hermitian": True, "rcond": 0.3}], paddle=[BATCHES]),
    factoring("matrix_rank", "a b c | b c", matrix_rank, SEPARATED,
              each(tol=[1.61], atol=[1.61], rtol=[0.537]), result=always("int64")),
    factoring("matrix_rank", "a 3 3, a | 3 3, b | a 3 3, atol=a, rtol=1", matrix_rank,
              [SEPARATED_HERMITIAN, TOLERANCE, TOLERANCE], each(hermitian=[True]),
              result=always("int64")),
    factoring("lstsq", "a b c, a b 2 | c+2 c, c+2 b | c c, a c 1", lstsq, [WELL_CONDITIONED, UNIT],
              each(driver=["gels"]), result=ByCall(lstsq_dtypes)),
    spectral("lstsq", "a b 3, a b 2", lstsq, [SEPARATED, UNIT],
             [{"driver": "gelsd"}, {"driver": "gelss", "rcond": 0.5}], result=ByCall(lstsq_dtypes)),
]  # fmt: skip
