"""LLE's weights: in each row, the ridge regression that rebuilds a point from its neighbours, summing to 1."""

from collections.abc import Callable

import numpy as np
import sympy as sp
from scipy.sparse import csr_array

from lapsym.numeric.compile import Array, compile_expression
from lapsym.spec.errors import InputError

# From the trace of ZᵀZ in each row to the ridge λ.
Ridge = Callable[[Array], Array]
_BATCH_ENTRIES = 2_000_000


def compile_ridge(regularizer: sp.Expr, size: float, h: float) -> Ridge:
    compiled = compile_expression(regularizer)
    return lambda trace: compiled({"trace": trace, "n": size, "h": h})


def regression_weights(offsets: Array, masses: Array, ridge: Ridge) -> Array:
    """Axes are (row, neighbour, coordinate). A neighbour counts with its mass, and padding has none.

    The weights are ∝ (ZZᵀ + λ)⁻¹ 1, which is ∝ 1 − Z (ZᵀZ + λ)⁻¹ Zᵀ 1. The smaller of the two systems is solved.
    """
    root = np.sqrt(masses)[..., None]
    scaled, by_neighbour = offsets * root, offsets.shape[1] <= offsets.shape[2]
    gram = scaled @ scaled.mT if by_neighbour else scaled.mT @ scaled
    diagonal = np.einsum("rii->ri", gram)
    trace = diagonal.sum(1)
    # If every neighbour is a duplicate, any ridge gives equal weights.
    ridges = np.where(trace > 0, ridge(trace), 1.0)
    if not np.all(ridges > 1e-14 * trace):
        raise InputError(
            "the regularizer must be positive, and above 1e-14 of the trace, for the regression to have one solution."
        )
    diagonal += ridges[:, None]
    weights = np.linalg.solve(gram, root) if by_neighbour else root - scaled @ np.linalg.solve(gram, scaled.mT @ root)
    weights = (root * weights)[..., 0]
    totals = weights.sum(1, keepdims=True)
    return weights / np.where(totals == 0, 1, totals)


def regress_rows(neighbours: csr_array, first: int, points: Array, ridge: Ridge) -> csr_array:
    """Replace the 0/1 weights of the rows from `first` on."""
    neighbours.eliminate_zeros()
    counts = np.diff(neighbours.indptr)
    step = max(_BATCH_ENTRIES // (max(counts.max(), 1) * points.shape[1]), 1)
    for start in range(0, len(counts), step):
        some = counts[start : start + step]
        edges = slice(neighbours.indptr[start], neighbours.indptr[start + len(some)])
        present, own = np.arange(max(some.max(), 1)) < some[:, None], first + start + np.arange(len(some))[:, None]
        columns = np.repeat(own, present.shape[1], axis=1)
        columns[present] = neighbours.indices[edges]
        offsets = points.take(columns, axis=0) - points[own]
        neighbours.data[edges] = regression_weights(offsets, present.astype(float), ridge)[present]
    return neighbours
