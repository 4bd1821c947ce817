"""Points in the order of a k-d tree, and their neighbours."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

from lapsym.numeric import search
from lapsym.numeric.compile import Array
from lapsym.numeric.scan import MAX_AXES, Scan

Result = TypeVar("Result")

# A block of rows has about this many edges, so that the arrays that weigh them stay in the processor's cache.
BLOCK_EDGES = 100_000
# Scanning all pairs is quicker than the tree once that leaves this share of the points to be measured.
_MOST_CANDIDATES = 0.05
_FEWEST_AXES_TO_SCAN = 8
# The search reads points by axis, and all else is a little quicker by row.
_MOST_TO_HOLD_TWICE = 2_000_000


class Edges(NamedTuple):
    """Some consecutive rows of a sparse matrix of squared distances."""

    rows: slice
    ends: Array
    columns: Array
    squares: Array


class Reach(NamedTuple):
    """Squared radii of the points, and the largest under each node of the tree."""

    of_points: Array
    of_nodes: Array


class Cloud:
    """With `parts`, the points are that many separate samples of equal size, laid end to end."""

    def __init__(self, points: Array, parts: int = 1, threads: int = 1) -> None:
        self.size, self.parts, self.threads = len(points) // parts, parts, threads
        offsets = np.arange(parts) * self.size
        trees = (
            cKDTree(points[start : start + self.size], search.LEAF_SIZE // 2, compact_nodes=False) for start in offsets
        )
        # Row i of the cloud is row order[i] of the caller's points.
        self.order = np.concatenate([start + tree.indices for start, tree in zip(offsets, trees, strict=True)])
        self.points = points.take(self.order, axis=0)
        # SciPy splits each node at its median, so halving the rows finds its nodes again.
        levels = [np.array([[0, self.size]])]
        while np.diff(levels[-1]).max() > search.LEAF_SIZE:
            starts, stops = levels[-1].T
            levels.append(np.column_stack([starts, (starts + stops) // 2, (starts + stops) // 2, stops]).reshape(-1, 2))
        self._leaf_starts = (offsets[:, None] + levels[-1][:, 0]).ravel()
        boxes = np.stack([self._over_nodes(extreme, self.points) for extreme in (np.minimum, np.maximum)], 2)
        self._tree = (
            np.ascontiguousarray(self.points.T),
            np.concatenate([levels[0], *levels]),
            boxes,
            np.append(self._leaf_starts, len(self.points)),
        )
        self.diameter = float(np.linalg.norm(boxes[:, 1, 1] - boxes[:, 1, 0], axis=-1).max())
        self._no_reach = Reach(np.zeros(len(self.points)), np.zeros(boxes.shape[:2]))
        self._scan: Scan | None = None
        if parts == 1 and _FEWEST_AXES_TO_SCAN <= points.shape[1] <= MAX_AXES and self._tree_is_of_no_use():
            self._scan = Scan(self.points, self.diameter)
        elif len(points) > _MOST_TO_HOLD_TWICE:
            self.points = self._tree[0].T

    def _tree_is_of_no_use(self) -> bool:
        starts, counts = self._tree[3], []
        for leaf in np.linspace(0, len(starts) - 2, 5).astype(int):
            start, stop = starts[leaf : leaf + 2].tolist()
            limit = self.nearest(slice(start, start + 1), min(15, self.size - 1))[1][0, -1]
            counts.append(search.candidates(self._tree, self._no_reach, start, stop, limit, self._scratch()))
        return bool(self.diameter > 1e-100 and np.mean(counts) > _MOST_CANDIDATES * self.size)

    def _over_nodes(self, extreme: np.ufunc, values: Array) -> Array:
        levels = [extreme.reduceat(values, self._leaf_starts).reshape(self.parts, -1, *values.shape[1:])]
        while levels[0].shape[1] > 1:
            levels.insert(0, extreme(levels[0][:, ::2], levels[0][:, 1::2]))
        return np.concatenate([levels[0], *levels], 1)

    def reach(self, radii: Array) -> Reach:
        return Reach(radii**2, self._over_nodes(np.maximum, radii**2))

    def blocks(self, edges_per_row: float) -> list[slice]:
        rows = max(BLOCK_EDGES / max(edges_per_row, 8), 8)
        # Each thread gets as many.
        rounds = math.ceil(len(self.points) / rows / self.threads)
        step = max(math.ceil(len(self.points) / (rounds * self.threads)), min(int(rows), 500))
        return [slice(start, min(start + step, len(self.points))) for start in range(0, len(self.points), step)]

    def map(self, task: Callable[[slice], Result], blocks: Sequence[slice]) -> list[Result]:
        if self.threads == 1 or len(blocks) == 1:
            return [task(block) for block in blocks]
        pool = ThreadPoolExecutor(self.threads)
        try:
            with threadpool_limits(1, "blas") if self._scan else nullcontext():
                return list(pool.map(task, blocks))
        finally:
            pool.shutdown(cancel_futures=True)

    def _scratch(self) -> tuple[Array, ...]:
        """Sized for the worst case. Pages that are never touched cost nothing."""
        axes, room = self.points.shape[1], self.size + search.LEAF_SIZE
        return (
            np.empty(128, np.int64),
            np.empty((2, axes)),
            np.empty((axes, room)),
            np.empty(room, np.int32),
            np.empty(room),
            np.empty(room),
        )

    def _edge_arrays(self, edges: int) -> tuple[Array, Array]:
        return np.empty(edges + self.size + 1, np.int32), np.empty(edges + self.size + 1)

    def _leaf_of(self, row: int) -> int:
        return int(np.searchsorted(self._leaf_starts, row, side="right")) - 1

    def within(self, rows: slice, reach: Reach, loops: bool) -> Iterator[Edges]:
        """The pairs that lie within the reach of either point, in pieces of bounded size."""
        if self._scan:
            yield from map(Edges._make, self._scan.within(rows, reach.of_points, loops))
            return
        first = rows.start
        while first < rows.stop:
            (columns, squares), ends = self._edge_arrays(3 * BLOCK_EDGES), np.zeros(rows.stop - first + 1, np.int32)
            done = search.within(
                self._tree, reach, self._leaf_of(first), first, loops, self._scratch(), columns, squares, ends
            )
            yield Edges(slice(first, first + done), ends[: done + 1], columns[: ends[done]], squares[: ends[done]])
            first += done

    def edges_per_row(self, reach: Reach) -> float:
        """An estimate, from rows spread over the cloud."""
        probes = np.unique(np.linspace(0, len(self.points) - 1, 24).astype(int)).tolist()
        return float(np.mean([next(self.within(slice(row, row + 1), reach, False)).ends[-1] for row in probes]))

    def map_nearest(self, reduce: Callable[[Array, slice], Array], count: int) -> Array:
        """Values for all points, from each block's squared distances as `nearest` gives them."""
        if self._scan:
            self._scan.remember(count, lambda task: self.map(task, self.blocks(count)))
        return np.concatenate(self.map(lambda rows: reduce(self.nearest(rows, count)[1], rows), self.blocks(count)))

    def nearest(self, rows: slice, count: int) -> tuple[Array, Array]:
        """The `count` nearest other points of each row and their squared distances, with the farthest last."""
        if self._scan:
            return self._scan.nearest(rows, count)
        shape = (rows.stop - rows.start, count)
        found, squares = np.empty(shape, np.int32), np.empty(shape)
        guess = ((self.diameter or 1.0) * count / self.size) ** 2
        counters = np.empty(search.BINS + 1, np.int64), np.empty(count + 1)
        start = self._leaf_of(rows.start), rows.start
        search.nearest(
            self._tree, self._no_reach, *start, guess, self._scratch(), *self._edge_arrays(0), *counters, found, squares
        )
        return found, squares
