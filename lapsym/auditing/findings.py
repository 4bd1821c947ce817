"""Properties of a builder's matrix that explain a surprising operator."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lapsym.auditing.balance import normalisation_bias
from lapsym.auditing.builder import Builder
from lapsym.data.diagnose import relative_edge_length
from lapsym.numeric.compile import Array
from lapsym.spec.errors import InputError

# A typical edge, over the typical distance between two points.
_RANDOM_EDGE = 0.7


def finite_part(weights: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(
        (np.nan_to_num(weights.data, posinf=0, neginf=0), weights.indices, weights.indptr), weights.shape
    )


def inspect_matrix(builder: Builder, points: Array) -> tuple[dict[str, str], float]:
    """Findings by kind, from two calls on the same points; and the bias that they may put into the drift."""
    raw, found = builder(points), {}
    weights = finite_part(raw)
    weights.eliminate_zeros()
    total, diagonal = abs(weights).sum(), weights.diagonal()
    if not total > (1 + 1e-9) * np.abs(diagonal).sum():
        raise InputError(
            f"the builder {builder.name} joined none of {len(points):,} points. If its radius is fixed, raise --n, or "
            "give a smaller --manifold."
        )
    if np.abs(weights.sum(1)).sum() < 1e-6 * total:
        raise InputError(
            f"the rows that {builder.name} returns sum to zero, as a Laplacian's do. Return the weights W."
        )
    if broken := np.count_nonzero(~np.isfinite(raw.data)):
        found["non-finite"] = f"{broken:,} weights are NaN or infinite. They were read as zero."
    if (asymmetry := abs(weights - weights.T).sum() / (2 * total)) > 1e-6:
        found["asymmetric"] = (
            f"The graph is directed: {asymmetry:.1%} of its weight has no match in the other direction. "
            "A directed graph and its symmetrisation can have different limits."
        )
    if bias := normalisation_bias(weights):
        found["normalised"] = (
            "The rows of this directed graph were divided by their sums, whose noise looks like a drift. "
            f"The interval for q allows {bias:.2f} for it. Return the weights before that step for a sharper one."
        )
    if diagonal.any():
        found["self-loops"] = (
            f"Self-loops hold {np.abs(diagonal).sum() / total:.1%} of the "
            "weight. They slow the walk, and leave q alone."
        )
    if weights.data.min() < 0:
        found["negative"] = (
            f"{np.mean(weights.data < 0):.1%} of the weights are negative, so the graph defines no random walk."
        )
    if (pieces := connected_components(weights, connection="weak")[0]) > 1:
        found["components"] = (
            f"On {len(points):,} points of a connected manifold the graph has {pieces:,} components. "
            "The exponents describe it within them."
        )
    if relative_edge_length(weights, points) > _RANDOM_EDGE:
        found["not local"] = (
            "Edges are about as long as the distance between any two points. "
            "Check that the rows are in the order of the input, and that a fixed radius suits this manifold."
        )
    if (change := abs(finite_part(builder(points)) - weights).sum() / total) > 1e-6:
        found["random"] = (
            f"Two calls on the same points differ in {change:.2%} of the weight, so a seed does not fix this report."
        )
    return found, bias
