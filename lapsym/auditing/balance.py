"""The row weights under which a reversible graph is symmetric.

Scaling its rows leaves a walk as it is. But a sum over rows cancels each edge's noise between its two ends only if both
weigh it equally. Without that, a graph such as D⁻¹W would show a false drift of order 1/k.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from lapsym.numeric.compile import Array
from lapsym.numeric.eigen import is_symmetric

# Over the number of neighbours. At k = 15, dividing the rows by their sums moved exponents by up to 5.4/k.
_NORMALISATION_BIAS = 8


def balancing_weights(weights: sparse.csr_array, log_density: Array) -> Array:
    """The s with s_i W_ij = s_j W_ji, less its trend in p, which the caller's own weighting sees to. Else ones."""
    if is_symmetric(weights) or (found := _balance(weights)) is None:
        return np.ones(len(log_density))
    logs, labels = found
    logs, trend = _centred(logs, labels), _centred(log_density, labels)
    scaling = np.exp(logs - trend * (logs @ trend) / (trend @ trend + 1e-300))
    return scaling / scaling.mean()


def normalisation_bias(weights: sparse.csr_array) -> float:
    """A bound on the false drift of a graph whose rows were divided by their sums, where no s can undo that."""
    sums, largest = weights.sum(1), weights.max(1).toarray().ravel()
    counts = np.divide(abs(weights).sum(1) ** 2, weights.power(2).sum(1), out=np.ones(len(sums)), where=sums != 0)
    is_normalised = np.ptp(sums) < 1e-4 * abs(sums.mean()) and np.ptp(largest) > 1e-4 * abs(largest.mean())
    return _NORMALISATION_BIAS / float(counts.mean()) if is_normalised and _balance(weights) is None else 0.0


def _balance(weights: sparse.csr_array) -> tuple[Array, Array] | None:
    """log s, and the component of each point. None unless the graph is reversible."""
    pattern = sparse.csr_array((np.sign(weights.data), weights.indices, weights.indptr), weights.shape)
    if weights.data.min(initial=0) < 0 or not is_symmetric(pattern):
        return None
    labels = connected_components(weights > 0, connection="weak")[1]
    logs = _centred(_along_spanning_forest(weights, np.unique(labels, return_index=True)[1]), labels)
    # The builder may work in single precision.
    fits = np.all(np.abs(logs) < 100) and is_symmetric(sparse.diags_array(np.exp(logs)) @ weights, tolerance=1e-4)
    return (logs, labels) if fits else None


def _centred(values: Array, labels: Array) -> Array:
    return values - (np.bincount(labels, values) / np.bincount(labels))[labels]


def _along_spanning_forest(weights: sparse.csr_array, roots: Array) -> Array:
    """log s from one path to each point. It is huge where an edge on the way has no return."""
    size = weights.shape[0]
    # One extra node joins the components, so that a single search reaches them all.
    hub = sparse.csr_array((np.ones(len(roots)), (np.zeros_like(roots), roots)), shape=(1, size))
    joined = sparse.block_array([[weights > 0, sparse.csr_array((size, 1))], [hub, None]], format="csr")
    parents = breadth_first_order(joined, size, directed=False)[1][:size]
    points = np.arange(size)
    parents[roots] = roots
    down, up = (np.log(np.maximum(weights[ends], 1e-300)) for ends in ((parents, points), (points, parents)))
    logs = down - up
    # Each round doubles the length of the path that has been summed.
    for _ in range(size.bit_length()):
        logs, parents = logs + logs[parents], parents[parents]
    return logs
