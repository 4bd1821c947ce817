"""What stands between a graph on given points and its limit, in words that say what to change."""

import numpy as np
from scipy import sparse

from lapsym.numeric.compile import Array

# The typical edge, over the typical distance between two points.
_LONGEST_EDGE = 0.3
_PROBES = 500


def diagnose(weights: sparse.csr_array, points: Array, components: int, k: int | None) -> list[str]:
    notes, knob = [], "k" if k else "h"
    if components > 1:
        notes.append(
            f"The graph has {components:,} components, so {knob} is too small to join the "
            f"points. Raise {knob}, or treat the pieces apart."
        )
    if repeats := _duplicates(points):
        notes.append(
            f"{len(repeats):,} of the rows are duplicates of earlier ones, the "
            f"first being row {repeats[0]} (counted from 0). "
            "They count as density, and the limit assumes that there are none. Remove them."
        )
    if (share := relative_edge_length(weights, points)) > _LONGEST_EDGE:
        notes.append(
            f"The radius is too large for the asymptotics: a typical edge spans {share:.0%} of the typical distance "
            f"between points. Lower {knob}, or use more points."
        )
    return notes


def _some_rows(weights: sparse.csr_array, count: int) -> tuple[Array, sparse.coo_array]:
    rows = np.unique(np.linspace(0, weights.shape[0] - 1, count).astype(int))
    return rows, weights[rows].tocoo()


def relative_edge_length(weights: sparse.csr_array, points: Array) -> float:
    rows, edges = _some_rows(weights, _PROBES)
    sizes = np.abs(edges.data) * (rows[edges.row] != edges.col)
    step = max(len(sizes) // 100_000, 1)
    squares = np.sum((points[rows[edges.row[::step]]] - points[edges.col[::step]]) ** 2, axis=1)
    totals, moments = (np.bincount(edges.row[::step], values) for values in (sizes[::step], sizes[::step] * squares))
    spread = 2 * np.median(np.sum((points[rows] - np.median(points[rows], axis=0)) ** 2, axis=1))
    return (
        float(np.sqrt(np.median(moments[totals > 0] / totals[totals > 0]) / spread)) if totals.any() and spread else 0.0
    )


def roughness(weights: sparse.csr_array, degrees: Array) -> float:
    """The weighted mean square of the step in log(degree) along an edge.

    Where noise causes it, eigenvalues of designed graphs on spheres came out low by about this share.
    """
    rows, edges = _some_rows(weights, 4 * _PROBES)
    here, there = degrees[rows[edges.row]], degrees[edges.col]
    joined = (here > 0) & (there > 0) & (edges.data != 0)
    here, there, sizes = here[joined], there[joined], np.abs(edges.data[joined])
    return float(np.average(np.log(here / there) ** 2, weights=sizes / here)) if joined.any() else 0.0


def _duplicates(points: Array) -> list[int]:
    # Only rows that share a projection can be equal, and sorting one column is cheap.
    keys = np.einsum("nd,d->n", points, np.sqrt(np.arange(2, points.shape[1] + 2)))
    ordered = np.sort(keys)
    suspects = np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
    firsts = np.unique(points[suspects], axis=0, return_index=True)[1]
    return list(np.delete(suspects, firsts))
