"""Collect a block matrix into one sparse matrix, in the caller's row order."""

import numpy as np
import psutil
from numba import njit
from scipy.sparse import csr_array

from lapsym.numeric.compile import Array
from lapsym.numeric.graph import BlockMatrix
from lapsym.spec.errors import InputError

MAX_EDGES = 2**31 - 1
# A weight and an index, once in the blocks and once in the result, with room for a Laplacian.
_BYTES_PER_EDGE = 36


def refuse_if_too_large(edges: float) -> None:
    free = psutil.virtual_memory().available
    if edges > MAX_EDGES or edges * _BYTES_PER_EDGE > free:
        raise InputError(
            f"the graph would have about {edges:.1e} edges and need {edges * _BYTES_PER_EDGE / 2**30:,.0f} GiB; "
            f"{free / 2**30:.0f} GiB are free, and {MAX_EDGES:.1e} edges is the limit. "
            "Lower k or h, or use a kernel with a cut-off such as (t < 3)."
        )


@njit(cache=True, nogil=True)
def _count(ends: Array, weights: Array, level: float, rows: Array, counts: Array) -> None:
    for row in range(len(rows)):
        count = 0
        for edge in range(ends[row], ends[row + 1]):
            count += not abs(weights[edge]) <= level
        counts[rows[row]] = count


@njit(cache=True, nogil=True)
def _scatter(
    ends: Array, columns: Array, weights: Array, level: float, first: int, order: Array, left: Array, right: Array,
    starts: Array, indices: Array, data: Array,
) -> None:  # fmt: skip
    for row in range(len(ends) - 1):
        place = starts[order[first + row]]
        for edge in range(ends[row], ends[row + 1]):
            if not abs(weights[edge]) <= level:
                indices[place] = order[columns[edge]]
                data[place] = left[first + row] * right[columns[edge]] * weights[edge]
                place += 1


def assemble(matrix: BlockMatrix) -> csr_array:
    core, cloud = matrix.core, matrix.core.cloud
    size, order = len(cloud.points), cloud.order.astype(np.int32)
    refuse_if_too_large(core.edges_per_row * size)
    starts = np.zeros(size + 1, np.int64)
    pieces: dict[int, list[tuple[int, csr_array]]] = {}

    def count(block: slice) -> None:
        first, pieces[block.start] = block.start, []
        for rows in core.rows(block):
            _count(rows.indptr, rows.data, core.level, order[first : first + rows.shape[0]], starts[1:])
            pieces[block.start].append((first, rows))
            first += rows.shape[0]

    def scatter(block: slice) -> None:
        for first, rows in pieces.pop(block.start):
            _scatter(
                rows.indptr,
                rows.indices,
                rows.data,
                core.level,
                first,
                order,
                matrix.row,
                matrix.column,
                starts,
                indices,
                data,
            )

    cloud.map(count, core.blocks)
    np.cumsum(starts, out=starts)
    if starts[-1] > MAX_EDGES:
        refuse_if_too_large(starts[-1])
    indices, data = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    cloud.map(scatter, core.blocks)
    return csr_array((data, indices, starts.astype(np.int32)), shape=(size, size))
