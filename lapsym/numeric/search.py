"""Exact neighbour search in a k-d tree, compiled by Numba on first use and cached on disk.

SciPy's tree cannot give each point a radius of its own at both ends of an edge, and keeps a heap for each query.
These loops walk the tree once for each leaf, and scan its candidates with vector instructions. They know nothing of
any construction, so they are compiled only once.

A tree is its coordinates by axis, the spans and boxes of its nodes, and the first row of each leaf. Nodes form a
heap: i has children 2i and 2i + 1.
"""

from typing import Any

import numpy as np
from numba import njit

from lapsym.numeric.compile import Array

LEAF_SIZE = 48
BINS = 64
# Sums of the same squares, taken in another order, may differ by this factor.
_ROUNDING = 1 + 1e-12
_compiled: Any = njit(cache=True, nogil=True, fastmath={"nnan", "nsz"}, error_model="numpy")


@_compiled
def candidates(tree: Any, reach: Any, start: int, stop: int, limit: float, scratch: Any) -> int:
    """Copy out the points whose squared distance from the box of these rows is within `limit`, or within their own."""
    (coordinates, spans, boxes, _), (limits, node_limits) = tree, reach
    stack, box, near, near_rows, near_limits, lengths = scratch
    for axis in range(len(coordinates)):
        box[0, axis] = box[1, axis] = coordinates[axis, start]
        for row in range(start, stop):
            box[0, axis], box[1, axis] = (
                min(box[0, axis], coordinates[axis, row]),
                max(box[1, axis], coordinates[axis, row]),
            )
    # Unsigned indices spare each access a test for wrapping, which would stop vectorisation.
    count, depth, part = np.uint64(0), 1, start // spans[1, 1]
    stack[0] = 1
    while depth:
        depth -= 1
        node, gap = stack[depth], 0.0
        for axis in range(len(coordinates)):
            gap += (
                max(max(boxes[part, node, 0, axis] - box[1, axis], box[0, axis] - boxes[part, node, 1, axis]), 0.0) ** 2
            )
        if gap > max(limit, node_limits[part, node]) * _ROUNDING:
            continue
        if node < len(spans) // 2:
            stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node
            depth += 2
            continue
        first, size = np.uint64(part * spans[1, 1] + spans[node, 0]), np.uint64(spans[node, 1] - spans[node, 0])
        for index in range(size):
            lengths[index] = 0.0
        for axis in range(len(coordinates)):
            low, high = box[0, axis], box[1, axis]
            for index in range(size):
                value = coordinates[axis, first + index]
                lengths[index] += max(max(low - value, value - high), 0.0) ** 2
        for index in range(size):
            near_rows[count], near_limits[count] = first + index, limits[first + index]
            count += np.uint64(lengths[index] <= max(limit, limits[first + index]) * _ROUNDING)
    for axis in range(len(coordinates)):
        for index in range(count):
            near[axis, index] = coordinates[axis, np.uint64(near_rows[index])]
    return np.int64(count)  # type: ignore[return-value]


@_compiled
def _among(
    coordinates: Array,
    row: int,
    limit: float,
    skip: int,
    listed: int,
    scratch: Any,
    columns: Array,
    squares: Array,
    start: int,
) -> int:
    """Append the candidates within the row's limit or their own, but for the row `skip`. Returns the new end."""
    _, _, near, near_rows, near_limits, lengths = scratch
    size, end = np.uint64(listed), np.uint64(start)
    for index in range(size):
        lengths[index] = 0.0
    for axis in range(len(coordinates)):
        here = coordinates[axis, row]
        for index in range(size):
            lengths[index] += (near[axis, index] - here) ** 2
    for index in range(size):
        columns[end], squares[end] = near_rows[index], lengths[index]
        end += np.uint64((lengths[index] <= max(limit, near_limits[index])) & (near_rows[index] != skip))
    return np.int64(end)  # type: ignore[return-value]


@_compiled
def within(
    tree: Any, reach: Any, leaf: int, first: int, loops: bool, scratch: Any, columns: Array, squares: Array, ends: Array
) -> int:
    """Fill in the edges of rows from `first` on, until `ends` or the edge arrays are full. Returns the rows done."""
    start, last, limits = first, first + len(ends) - 1, reach[0]
    while start < last:
        stop, limit = min(tree[3][leaf + 1], last), 0.0
        for row in range(start, stop):
            limit = max(limit, limits[row])
        listed = candidates(tree, reach, start, stop, limit, scratch)
        for row in range(start, stop):
            if ends[row - first] + listed >= len(columns):
                return row - first
            skip = -1 if loops else row
            ends[row - first + 1] = _among(
                tree[0], row, limits[row], skip, listed, scratch, columns, squares, np.int64(ends[row - first])
            )
        start, leaf = stop, leaf + 1
    return last - first


@_compiled
def _select(squares: Array, count: int, rank: int, limit: float, bins: Array, kept: Array) -> float:
    """The rank-th smallest square, from 1. A histogram finds its bin, and only that bin is sorted."""
    scale = (BINS - 1) / limit
    for index in range(BINS):
        bins[index] = 0
    for index in range(count):
        bins[np.uint64(squares[index] * scale)] += 1
    chosen = 0
    while bins[chosen] < rank:
        rank -= bins[chosen]
        chosen += 1
    size = 0
    for index in range(count):
        value = squares[index]
        if int(value * scale) == chosen and (size < rank or value < kept[size - 1]):
            place = min(size, rank - 1)
            size = place + 1
            while place and kept[place - 1] > value:
                kept[place] = kept[place - 1]
                place -= 1
            kept[place] = value
    return kept[rank - 1]


@_compiled
def nearest(
    tree: Any, no_reach: Any, leaf: int, first: int, limit: float, scratch: Any, columns: Array, squares: Array,
    bins: Array, kept: Array, found: Array, found_squares: Array,
) -> None:  # fmt: skip
    """Fill in each row's nearest other points, with the farthest last. `limit` is a guess at a squared radius."""
    row, last, wanted = first, first + len(found), found.shape[1]
    while row < last:
        stop, largest, growth = min(tree[3][leaf + 1], last), 0.0, 1.0 + 1.0 / np.sqrt(wanted)
        while row < stop:
            limit *= growth
            growth *= 1.3
            listed = candidates(tree, no_reach, row, stop, limit, scratch)
            while row < stop:
                count = _among(tree[0], row, limit, row, listed, scratch, columns, squares, np.int64(0))
                if count < wanted:
                    break
                edge, done, filled = _select(squares, count, wanted, limit, bins, kept), row - first, np.uint64(0)
                for index in range(np.uint64(count)):
                    found[done, filled], found_squares[done, filled] = columns[index], squares[index]
                    filled += np.uint64(squares[index] < edge)
                for index in range(np.uint64(count)):
                    if squares[index] == edge and filled < wanted:
                        found[done, filled], found_squares[done, filled] = columns[index], edge
                        filled += np.uint64(1)
                row, largest = row + 1, max(largest, edge)
        # The next leaf lies beside this one, and starts from its radius.
        leaf, limit = leaf + 1, largest if largest > 0 else max(limit / growth, 1e-280)
