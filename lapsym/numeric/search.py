"""Exact neighbour search in a k-d tree, compiled by Numba on first use and cached on disk.

SciPy's tree cannot give each point a radius of its own at both ends of an edge, and keeps a heap for each query.
These loops scan whole leaves with vector instructions, and know nothing of any construction.

A tree is stored as a heap: node i has children 2i and 2i + 1, and `spans[i]` are its rows.
"""

from typing import Any

import numpy as np
from numba import njit

from lapsym.numeric.compile import Array

LEAF_SIZE = 64
BINS = 128
_compiled: Any = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@_compiled
def _gather(
    coordinates: Array, spans: Array, boxes: Array, root: int, row: int, limit: float,
    limits: Array, node_limits: Array, stack: Array, leaf: Array, columns: Array, squares: Array,
) -> int:  # fmt: skip
    """List the points whose squared distance from `row` is within its limit or their own. Returns how many."""
    count, depth, first_leaf = 0, 1, len(spans) // 2
    stack[0] = 1
    while depth:
        depth -= 1
        node = stack[depth]
        gap = 0.0
        for axis in range(len(coordinates)):
            here = coordinates[axis, row]
            gap += max(max(boxes[root, node, 0, axis] - here, here - boxes[root, node, 1, axis]), 0.0) ** 2
        if gap > max(limit, node_limits[root, node]):
            continue
        if node < first_leaf:
            stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node
            depth += 2
            continue
        # Unsigned indices spare each access a test for wrapping, which would stop vectorisation.
        start, size = np.uint64(root * spans[1, 1] + spans[node, 0]), np.uint64(spans[node, 1] - spans[node, 0])
        for index in range(size):
            leaf[index] = 0.0
        for axis in range(len(coordinates)):
            here = coordinates[axis, row]
            for index in range(size):
                leaf[index] += (coordinates[axis, start + index] - here) ** 2
        for index in range(size):
            columns[np.uint64(count)], squares[np.uint64(count)] = start + index, leaf[index]
            count += leaf[index] <= max(limit, limits[start + index])
    return count


@_compiled
def within(
    coordinates: Array, spans: Array, boxes: Array, first: int, loops: bool, limits: Array, node_limits: Array,
    stack: Array, leaf: Array, columns: Array, squares: Array, ends: Array,
) -> int:  # fmt: skip
    """Fill in the edges of rows from `first` on, until `ends` or the edge arrays are full. Returns the rows done."""
    size = spans[1, 1]
    for done in range(len(ends) - 1):
        row, start = first + done, ends[done]
        if start + size >= len(columns):
            return done
        count = _gather(
            coordinates, spans, boxes, row // size, row, limits[row], limits, node_limits, stack, leaf,
            columns[start:], squares[start:],
        )  # fmt: skip
        if not loops:
            own = start
            while columns[own] != row:
                own += 1
            count -= 1
            columns[own], squares[own] = columns[start + count], squares[start + count]
        ends[done + 1] = start + count
    return len(ends) - 1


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
    coordinates: Array, spans: Array, boxes: Array, first: int, limit: float, zeros: Array, node_zeros: Array,
    stack: Array, leaf: Array, columns: Array, squares: Array, bins: Array, kept: Array,
    found: Array, found_squares: Array,
) -> None:  # fmt: skip
    """Fill in each row's nearest other points, with the farthest last. `limit` is a guess at a squared radius."""
    size, wanted = spans[1, 1], found.shape[1]
    # Each row starts from the radius of the one before, which lies next to it, with room for chance.
    margin = 1.0 + 3.0 / np.sqrt(wanted)
    for done in range(len(found)):
        row, count, growth = first + done, 0, margin
        while count <= wanted:
            limit *= growth
            growth *= 1.2
            count = _gather(
                coordinates, spans, boxes, row // size, row, limit, zeros, node_zeros, stack, leaf, columns, squares
            )
        edge = _select(squares, count, wanted + 1, limit, bins, kept)
        filled = 0
        for index in range(count):
            found[done, filled], found_squares[done, filled] = columns[index], squares[index]
            filled += (squares[index] < edge) & (columns[index] != row)
        for index in range(count):
            if squares[index] == edge and columns[index] != row and filled < wanted:
                found[done, filled], found_squares[done, filled] = columns[index], edge
                filled += 1
        limit = edge if edge > 0 else limit / margin
