"""The lowest eigenpairs of a graph Laplacian."""

import warnings

import numpy as np
import scipy.linalg
from scipy import sparse
from scipy.sparse import linalg
from threadpoolctl import threadpool_limits

from lapsym.numeric.compile import Array
from lapsym.spec.errors import UnsupportedError

_DENSE_SIZE = 700
# Residuals, over the largest eigenvalue that is asked for.
TOLERANCE = 1e-3


def is_symmetric(matrix: sparse.csr_array, tolerance: float = 1e-10) -> bool:
    """By two products with one vector, which costs far less than a transpose."""
    probe = np.random.default_rng(0).uniform(1, 2, matrix.shape[0])
    forward, backward = matrix @ probe, probe @ matrix
    return bool(np.abs(forward - backward).max() <= tolerance * np.abs(forward).max())


def lowest_eigenpairs(weights: sparse.csr_array, mass: Array, count: int) -> tuple[Array, Array]:
    """Solve (D − W) f = λ mass f. Eigenvalues ascend by real part, and are complex only for a directed graph."""
    root, size = np.sqrt(mass), len(mass)
    laplacian = sparse.csr_array(sparse.diags_array(weights.sum(1)) - weights)
    laplacian.data /= np.repeat(root, np.diff(laplacian.indptr)) * root[laplacian.indices]
    symmetric = is_symmetric(weights)
    if size <= max(_DENSE_SIZE, 6 * count):
        dense = laplacian.toarray()
        values, vectors = (
            scipy.linalg.eigh(dense, subset_by_index=(0, count - 1)) if symmetric else scipy.linalg.eig(dense)
        )
    else:
        # NumPy and SciPy each bring a BLAS, and the idle threads of one spin on the cores that the other needs.
        with threadpool_limits(1, "blas"):
            found = _by_multigrid(laplacian, root, count) if symmetric and weights.data.min(initial=0) >= 0 else None
            values, vectors = found or _by_factorisation(laplacian, count, symmetric)
    order = np.argsort(values.real, kind="stable")[:count]
    return values[order], vectors[:, order] / root[:, None]


def _by_factorisation(laplacian: sparse.csr_array, count: int, symmetric: bool) -> tuple[Array, Array]:
    shift = -1e-7 * float(np.abs(laplacian.diagonal()).mean() or 1)
    shifted = sparse.csc_array(laplacian - shift * sparse.eye_array(laplacian.shape[0]))
    factors = linalg.splu(shifted, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01, options={"SymmetricMode": True})
    inverse = linalg.LinearOperator(laplacian.shape, factors.solve, dtype=float)
    start = np.random.default_rng(0).normal(size=laplacian.shape[0])
    try:
        return (linalg.eigsh if symmetric else linalg.eigs)(
            laplacian, count, sigma=shift, OPinv=inverse, v0=start, tol=1e-9, maxiter=300
        )
    except linalg.ArpackError:
        raise UnsupportedError("the eigensolver did not converge. Is the graph in many pieces? Raise k or h.") from None


def _by_multigrid(laplacian: sparse.csr_array, null_vector: Array, count: int) -> tuple[Array, Array] | None:
    """LOBPCG from the eigenvectors of a coarse level. None if it does not converge."""
    import pyamg

    # Convergence is slow for an eigenvalue whose cluster does not fit in the block.
    width = count + 2 * round(count**0.5) + 1
    shifted = sparse.csr_array(laplacian + 1e-9 * laplacian.diagonal().mean() * sparse.eye_array(laplacian.shape[0]))
    # pyamg's default estimates a spectral radius from a random start. This weighting is exact, and repeats.
    smooth = ("jacobi", {"weighting": "local", "omega": 4 / 3})
    levels = pyamg.smoothed_aggregation_solver(
        shifted, null_vector[:, None], strength=None, smooth=smooth, improve_candidates=None, presmoother=None,
        postsmoother=None, max_coarse=max(400, 4 * width), keep=False,
    ).levels  # fmt: skip
    if levels[-1].A.shape[0] > 5000:
        return None
    matrices = [sparse.csr_array(level.A, dtype=np.float32) for level in levels[:-1]]
    transfers = [sparse.csr_array(level.P, dtype=np.float32) for level in levels[:-1]]
    dampings = [(1.5 / np.maximum(abs(matrix).sum(1), 1e-30))[:, None] for matrix in matrices]
    coarse_values, coarse_vectors = np.linalg.eigh(levels[-1].A.toarray())
    floor = max(coarse_values[min(count, len(coarse_values) - 1)] / 10, 1e-6 * coarse_values[-1])
    coarse_inverse = ((coarse_vectors / np.maximum(coarse_values, floor)) @ coarse_vectors.T).astype(np.float32)

    def cycle(residual: Array, depth: int = 0) -> Array:
        """One V-cycle on all columns at once, where pyamg's own takes one column at a time."""
        if depth == len(matrices):
            return coarse_inverse @ residual
        matrix, transfer, damping = matrices[depth], transfers[depth], dampings[depth]
        guess = damping * residual
        guess += transfer @ cycle(transfer.T @ (residual - matrix @ guess), depth + 1)
        return guess + damping * (residual - matrix @ guess)

    def precondition(block: Array) -> Array:
        return cycle(np.ascontiguousarray(block, np.float32)).astype(float)

    block: Array = np.random.default_rng(0).standard_normal((laplacian.shape[0], width), np.float32)
    for _ in range(3):
        block = precondition(block)
        block = block @ np.linalg.inv(np.linalg.cholesky(block.T @ block)).T
    # LOBPCG warns when the spare columns have not converged. The ones that matter are checked below.
    # A filter for this module alone stays in place, as catch_warnings is not safe among threads.
    warnings.filterwarnings("ignore", category=UserWarning, module=__name__)
    for _ in range(6):
        values = scipy.linalg.eigvalsh(block.T @ (laplacian @ block), block.T @ block)
        values, block = linalg.lobpcg(
            laplacian, block, M=precondition, largest=False, tol=TOLERANCE * values[count - 1] / 2, maxiter=10
        )
        residuals = np.linalg.norm(laplacian @ block[:, :count] - block[:, :count] * values[:count], axis=0)
        if residuals.max() <= TOLERANCE * values[count - 1]:
            return values, block
    return None
