"""Exact neighbour search over all pairs, for points that fill too many dimensions for a tree to rule any out.

One matrix product in single precision bounds every squared distance from below. Only the pairs that the bound
cannot exclude are measured exactly, so rounding never changes a neighbour.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array, vstack

from lapsym.numeric.compile import Array

# Above this many coordinates single precision bounds nothing.
MAX_AXES = 50_000
_PAIRS_AT_ONCE = 500_000
_FEWEST_ROWS = 64
# Covers the values that underflow.
_TINY = 1e-30
# A weight's reach is found a little beyond its edge, so shortlists go this far past a squared neighbour distance.
_MARGIN = 1.05


class _Memory(NamedTuple):
    neighbours: int
    limits: Array
    directed: csr_array
    both_ways: csr_array


@njit(cache=True, nogil=True, fastmath={"reassoc", "nsz"})
def _squares(points: Array, rows: Array, columns: Array) -> Array:
    squares = np.empty(len(rows))
    for pair in range(len(rows)):
        here, there, total = points[rows[pair]], points[columns[pair]], 0.0
        for axis in range(len(here)):
            total += (here[axis] - there[axis]) ** 2
        squares[pair] = total
    return squares


@njit(cache=True, nogil=True)
def _smallest(ends: Array, squares: Array, count: int) -> Array:
    chosen = np.empty((len(ends) - 1, count), np.int64)
    for row in range(len(chosen)):
        chosen[row] = ends[row] + np.argsort(squares[ends[row] : ends[row + 1]])[:count]
    return chosen


class Scan:
    def __init__(self, points: Array, diameter: float) -> None:
        self.points, self._unit = points, diameter**2
        centred = (points - points.mean(0)) / diameter
        self._norms = np.einsum("nd,nd->n", centred, centred)
        # A bound on the rounding error of a squared distance, as a share of the two points' squared norms.
        self._error = 2 * (points.shape[1] + 4) * float(np.finfo(np.float32).eps)
        lowered, ones = (1 - self._error) * self._norms - _TINY, np.ones(len(points))
        self._left = np.column_stack([-2 * centred, lowered, ones]).astype(np.float32)
        self._right = np.column_stack([centred, ones, lowered]).T.astype(np.float32, order="C")
        self._memory: _Memory | None = None

    def _lower_bounds(self, rows: slice) -> Iterator[tuple[slice, Array]]:
        step = max(_PAIRS_AT_ONCE // len(self.points), _FEWEST_ROWS)
        bounds = np.empty((step, len(self.points)), np.float32)
        for start in range(rows.start, rows.stop, step):
            some = slice(start, min(start + step, rows.stop))
            yield some, np.matmul(self._left[some], self._right, out=bounds[: some.stop - start])

    def _around_nearest(self, rows: slice, count: int) -> tuple[csr_array, Array]:
        """A shortlist for each row, and a squared radius beyond its nearest points within which it is complete."""
        size, shortlists, limits = len(self.points), [], []
        groups = min(max(16 * count, 1024), size)
        for some, bounds in self._lower_bounds(rows):
            # The least bound of each group belongs to a different point, and one of those may be the row's own.
            least = bounds[:, : size - size % groups].reshape(len(bounds), -1, groups).min(1)
            edge = np.partition(least, count, axis=1)[:, count]
            # From a lower bound to an upper one, as the other point's squared norm is at most 2 |x|² + 2 |y − x|².
            upper = (edge + 6 * self._error * self._norms[some] + 4 * _TINY) / (1 - 5 * self._error)
            limits.append((_MARGIN * upper).astype(np.float32))
            shortlists.append(_as_sparse(bounds <= limits[-1][:, None]))
        return vstack(shortlists), np.concatenate(limits)

    def remember(self, count: int, over_blocks: Callable[[Callable[[slice], Any]], list[Any]]) -> None:
        """Scan once for all later searches that go no farther than each point's `count` nearest."""
        if self._memory is None or self._memory.neighbours < count:
            shortlists, limits = zip(*over_blocks(lambda rows: self._around_nearest(rows, count)), strict=True)
            directed = vstack(shortlists)
            self._memory = _Memory(count, np.concatenate(limits), directed, directed + directed.T)

    def _measure(self, first: int, shortlist: csr_array) -> tuple[Array, Array, Array]:
        """The row, the column and the squared distance of each pair on the shortlist."""
        starts = first + np.repeat(np.arange(shortlist.shape[0]), np.diff(shortlist.indptr))
        return starts, shortlist.indices.astype(np.int32), _squares(self.points, starts, shortlist.indices)

    def within(self, rows: slice, limits: Array, loops: bool) -> Iterator[tuple[slice, Array, Array, Array]]:
        """The pairs whose squared distance is within the limit of either point, as rows of a sparse matrix."""
        scaled = (np.minimum(limits / self._unit, 2) * (1 + self._error)).astype(np.float32)
        shortlists: Iterable[tuple[slice, csr_array]] = (
            (some, _as_sparse((bounds <= scaled[some, None]) | (bounds <= scaled)))
            for some, bounds in self._lower_bounds(rows)
        )
        if self._memory and np.all(scaled <= self._memory.limits):
            shortlists = [(rows, self._memory.both_ways[rows])]
        for some, shortlist in shortlists:
            starts, columns, squares = self._measure(some.start, shortlist)
            near = (squares <= np.maximum(limits[starts], limits[columns])) & (loops | (starts != columns))
            ends = np.searchsorted(starts[near], np.arange(some.start, some.stop + 1)).astype(np.int32)
            yield some, ends, columns[near], squares[near]

    def nearest(self, rows: slice, count: int) -> tuple[Array, Array]:
        """The `count` nearest other points of each row and their squared distances, with the farthest last."""
        if self._memory and count <= self._memory.neighbours:
            shortlist = self._memory.directed[rows]
        else:
            shortlist = self._around_nearest(rows, count)[0]
        starts, columns, squares = self._measure(rows.start, shortlist)
        squares[starts == columns] = np.inf
        chosen = _smallest(shortlist.indptr, squares, count)
        return columns[chosen], squares[chosen]


def _as_sparse(chosen: Array) -> csr_array:
    """SciPy's own conversion finds two indices for each entry, which is many times slower."""
    rows, columns = chosen.shape
    flat = np.flatnonzero(chosen)
    ends = np.searchsorted(flat, np.arange(rows + 1) * columns)
    return csr_array((np.ones(len(flat), bool), flat % columns, ends), shape=chosen.shape)
