"""A weight matrix on a cloud, computed a block of rows at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from scipy.sparse import csr_array
from sympy.core.function import AppliedUndef

from lapsym.numeric.cloud import Cloud, Edges
from lapsym.numeric.compile import Array, compile_expression
from lapsym.numeric.metric import Metric
from lapsym.numeric.reach import reaches
from lapsym.numeric.regression import Ridge, regress_rows
from lapsym.spec.errors import InputError
from lapsym.spec.symbols import field_names, t, transposed, x, y

# A matrix with up to this many edges is kept for its next use. A larger one is computed again, block by block.
_KEPT_EDGES = 40e6
_MOST_EDGES = 1e10


def separate(weight: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The factor in x alone, the factor in both points, and the factor in y alone."""
    constant, rest = weight.as_independent(t, x, y, as_Add=False)
    row, rest = rest.as_independent(t, y, as_Add=False)
    column, core = rest.as_independent(t, x, as_Add=False)
    # Shared evenly, so that a symmetric weight has equal factors.
    return sp.sign(constant) * sp.sqrt(abs(constant)) * row, core, sp.sqrt(abs(constant)) * column


class Core:
    """The part of a weight that depends on both points. Weights below `cutoff` times a row's peak may be left out."""

    def __init__(
        self,
        cloud: Cloud,
        weight: sp.Expr,
        fields: Mapping[str, Array],
        h: float,
        loops: bool,
        cutoff: float,
        dtype: Any,
        metric: Metric | None = None,
    ) -> None:
        self.cloud, self.h, self.loops, self.dtype = cloud, h, loops, dtype
        self.ridge: Ridge | None = None
        self._weight = compile_expression(weight)
        self._metric, used = metric, sp.Tuple(weight, metric.form if metric else 1)
        self._mirrored = dtype == np.float64 and weight.has(x) and weight == transposed(weight)
        self._calls = [(call.name, call.args[0]) for call in used.atoms(AppliedUndef)]
        exact = {name: fields[name] for name in field_names(used)}
        self._fields = {name: values.astype(dtype) for name, values in exact.items()}
        farthest = (cloud.diameter or h) / h
        if metric is None:
            reach, self.level = reaches(self._weight, exact, len(cloud.points), farthest, cutoff)
        else:
            # The longest axis of each point's ellipsoid, with room for a shift of its centre.
            stretch = np.linalg.norm(metric.axes(exact, cloud.points.shape[1]), axis=1).max(1)
            reach, self.level = reaches(self._weight, {}, len(cloud.points), farthest / stretch.min(), cutoff)
            reach = 1.3 * reach * stretch
        self._reach = cloud.reach(h * reach)
        self.edges_per_row = cloud.edges_per_row(self._reach)
        if self.edges_per_row * len(cloud.points) > _MOST_EDGES:
            raise InputError(f"the graph would have over {_MOST_EDGES:.0e} edges. Lower k or h, or cut the kernel off.")
        self.blocks = cloud.blocks(self.edges_per_row)
        self._kept: dict[int, list[csr_array]] = {}
        self.kept_edges = _KEPT_EDGES

    def rows(self, block: slice) -> list[csr_array]:
        """The block's rows, as a stack of sparse matrices."""
        if block.start in self._kept:
            return self._kept[block.start]
        found = [self._weigh(edges) for edges in self.cloud.within(block, self._reach, self.loops)]
        if self.edges_per_row * len(self.cloud.points) < self.kept_edges:
            self._kept[block.start] = found
        return found

    def _weigh(self, edges: Edges) -> csr_array:
        distances, counts = np.multiply(edges.squares, self.h**-2, dtype=self.dtype), np.diff(edges.ends)
        values = {"t": np.sqrt(distances, out=distances)}
        if self._mirrored:
            # Both directions of an edge go through the same roundings, so W equals its transpose exactly.
            rows = np.repeat(np.arange(edges.rows.start, edges.rows.stop, dtype=np.int32), counts)
            ends = {x: np.minimum(rows, edges.columns), y: np.maximum(rows, edges.columns)}
        for name, point in self._calls:
            field = self._fields[name]
            if self._mirrored or point == y:
                values[f"{name}({point})"] = field.take(ends[point] if self._mirrored else edges.columns)
            else:
                values[f"{name}({point})"] = np.repeat(field[edges.rows], counts)
        if self._metric is not None:
            steps = self.cloud.points.take(edges.columns, axis=0) - np.repeat(
                self.cloud.points[edges.rows], counts, axis=0
            )
            values["t"] = self._metric.distances((steps / self.h).astype(self.dtype), values)
        weights = np.asarray(self._weight(values), np.float64)
        rows = csr_array((weights, edges.columns.copy(), edges.ends), shape=(len(counts), len(self.cloud.points)))
        return rows if self.ridge is None else regress_rows(rows, edges.rows.start, self.cloud.points, self.ridge)


@dataclass(frozen=True)
class BlockMatrix:
    """diag(row) · core · diag(column), in the cloud's order."""

    core: Core
    row: Array
    column: Array

    def scaled(self, row: Array | float, column: Array | float) -> "BlockMatrix":
        return replace(self, row=self.row * row, column=self.column * column)

    def apply(self, features: Array) -> Array:
        """The product with an array of columns, which is overwritten to save memory."""
        found = np.empty_like(features)

        def fill(block: slice) -> None:
            found[block] = np.concatenate([rows @ features for rows in self.core.rows(block)])

        with np.errstate(all="ignore"):
            features *= self.column[:, None]
            self.core.cloud.map(fill, self.core.blocks)
            found *= self.row[:, None]
        if not np.isfinite(found).all():
            row = self.core.cloud.order[np.argmin(np.isfinite(found).all(1))]
            raise InputError(f"the weight is not finite in row {row}. Check that it has a value at every distance.")
        return found

    @cached_property
    def row_sums(self) -> Array:
        return self.apply(np.ones((len(self.row), 1)))[:, 0]


def row_moments(multiply: Callable[[Array], Array], points: Array) -> tuple[Array, Array, Array]:
    """For each row of a matrix, given its product with arrays: the weighted sums of 1, of y − x, and of |y − x|²."""
    sums = multiply(_powers(points))
    centred, mass, squares, first = points - points[0], sums[:, 0], sums[:, 1], sums[:, 2:]
    squares += mass * np.einsum("nd,nd->n", centred, centred) - 2 * np.einsum("nd,nd->n", centred, first)
    centred *= mass[:, None]
    first -= centred
    return mass, first, squares


def _powers(points: Array) -> Array:
    powers = np.ones((len(points), 2 + points.shape[1]))
    centred = np.subtract(points, points[0], out=powers[:, 2:])
    np.einsum("nd,nd->n", centred, centred, out=powers[:, 1])
    return powers
