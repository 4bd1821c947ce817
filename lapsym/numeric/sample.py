"""A construction's graph on a sample, with its statistics computed from the points alone."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from lapsym.numeric.cloud import Cloud
from lapsym.numeric.compile import Array, compile_expression
from lapsym.numeric.graph import BlockMatrix, Core, separate
from lapsym.numeric.metric import Metric
from lapsym.numeric.reach import pair_values
from lapsym.numeric.regression import compile_ridge
from lapsym.spec.errors import InputError
from lapsym.spec.lower import Statistic, Weight
from lapsym.spec.symbols import t
from lapsym.spec.vocabulary import KERNELS, NEIGHBOUR_STATISTICS

_SINKHORN_ITERATIONS = 500
# At the median density, the pilot estimate covers this many times k points.
KDE_NEIGHBOURS = 3
# Up to this many neighbour distances are kept for the next statistic, to spare it the search.
_KEPT_DISTANCES = 20e6


def ball_volume(dimension: int) -> float:
    return math.exp(dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2 + 1))


def bandwidth_for(k: float, size: int, dimension: int) -> float:
    return float((k / (size * ball_volume(dimension))) ** (1 / dimension))


@dataclass
class Sample:
    """`fields` starts with those that are known functions, in the cloud's order, and gains the statistics."""

    cloud: Cloud
    h: float
    k: int
    dimension: int
    fields: dict[str, Array] = field(default_factory=dict)
    cutoff: float = 1e-11
    dtype: Any = np.float64
    loops: bool = False
    metric: Metric | None = None
    _cores: dict[tuple[sp.Expr, bool], Core] = field(default_factory=dict)
    _distances: Array | None = None

    def graph(self, weight: Weight) -> BlockMatrix:
        self.loops = weight.loops
        self.metric = Metric(weight.parts["metric"], self.h) if "metric" in weight.parts else None
        if len(weight.kinds & set(NEIGHBOUR_STATISTICS)) > 1 and len(self.cloud.points) * self.k <= _KEPT_DISTANCES:
            self._distances = self.from_neighbours(lambda distances, _: distances)
        for statistic in weight.statistics:
            self.fields[statistic.name] = _RULES[statistic.kind](self, statistic)
        matrix = self.matrix(weight.expression, weight.loops)
        if weight.regularizer is not None:
            matrix.core.ridge = compile_ridge(weight.regularizer, self.cloud.size, self.h)
        return matrix

    def matrix(self, weight: sp.Expr, loops: bool) -> BlockMatrix:
        row, core, column = separate(weight)
        if (core, loops) not in self._cores:
            self._cores[core, loops] = Core(
                self.cloud, core, self.fields, self.h, loops, self.cutoff, self.dtype, self.metric
            )
        return BlockMatrix(self._cores[core, loops], self.at_points(row), self.at_points(column))

    def at_points(self, function: sp.Expr) -> Array:
        values = pair_values(self.fields, slice(None), slice(None))
        return compile_expression(function)(values) * np.ones(len(self.cloud.points))

    @property
    def unit(self) -> float:
        """n h^m, the row sum that makes a degree of 1."""
        return self.cloud.size * self.h**self.dimension

    def from_neighbours(self, reduce: Callable[[Array, slice], Array], count: int | None = None) -> Array:
        """One value for each point, from its ascending distances to its nearest other points in units of h."""
        if count is None and (kept := self._distances) is not None:
            return np.concatenate(self.cloud.map(lambda rows: reduce(kept[rows], rows), self.cloud.blocks(self.k)))
        return self.cloud.map_nearest(
            lambda squares, rows: reduce(np.sqrt(np.sort(squares, axis=1)) / self.h, rows), count or self.k
        )

    @cached_property
    def radii(self) -> Array:
        if self._distances is not None:
            return self._distances[:, -1].copy()
        return np.sqrt(self.cloud.map_nearest(lambda squares, _: squares[:, -1].copy(), self.k)) / self.h

    def without_zeros(self, lengths: Array) -> Array:
        if lengths.min() > 0:
            return lengths
        same = np.all(self.cloud.points == self.cloud.points[np.argmin(lengths)], axis=1)
        rows = np.sort(self.cloud.order[same])
        listed = ", ".join(map(str, rows[:6])) + (", ..." if len(rows) > 6 else "")
        raise InputError(
            f"rows {listed} (counted from 0) are {len(rows)} duplicates of one point, so with k = {self.k} its "
            "neighbour radius is zero. Remove the duplicates, or raise k."
        )


def _solve_for_width(measure: Callable[[Array], tuple[Array, Array]], target: float, start: Array) -> Array:
    """Each row's width at which an increasing measure meets the target: Newton's method on its log, in a bracket.

    `measure` gives the value and its derivative in log width.
    """
    width = np.log(start)
    low, high = width - 40, width + 40
    for _ in range(100):
        value, slope = measure(np.exp(width))
        if np.all((np.abs(value - target) < 1e-12 * target) | (high - low < 1e-9)):
            break
        low, high = np.where(value < target, width, low), np.where(value < target, high, width)
        guess = width + np.clip((target - value) / np.maximum(slope, 1e-30), -2, 2)
        width = np.where((low <= guess) & (guess <= high), guess, (low + high) / 2)
    return np.exp(width)


def _umap_sigma(sample: Sample, _: Statistic) -> Array:
    def solve(distances: Array, rows: slice) -> Array:
        excess = np.maximum(distances - sample.fields["nearest"][rows, None], 0)

        def row_sum(width: Array) -> tuple[Array, Array]:
            weights = np.exp(-excess / width[:, None])
            return weights.sum(1), np.einsum("ij,ij->i", weights, excess) / width

        # UMAP's own floor, for rows whose tied nearest neighbours already exceed the target.
        floor = 1e-3 * distances.sum(1) / (sample.k + 1)
        return np.maximum(_solve_for_width(row_sum, math.log2(sample.k + 1), 200 * floor), floor)

    return sample.from_neighbours(solve)


def _perplexity_sigma(sample: Sample, _: Statistic) -> Array:
    def solve(distances: Array, _: slice) -> Array:
        squares = distances**2 - distances[:, :1] ** 2

        def entropy(width: Array) -> tuple[Array, Array]:
            exponents = squares / width[:, None] ** 2
            weights = np.exp(-exponents)
            total, weighted = weights.sum(1), weights * exponents
            mean = weighted.sum(1) / total
            return np.log(total) + mean, 2 * (np.einsum("ij,ij->i", weighted, exponents) / total - mean**2)

        width = _solve_for_width(entropy, math.log(sample.k), 0.55 * distances[:, sample.k - 1])
        return np.stack([width, np.exp(-squares[:, -1] / width**2), width / distances[:, sample.k - 1]], 1)

    sample.without_zeros(sample.radii)
    count, others = 4 * sample.k, sample.cloud.size - 1
    while True:
        width, at_edge, relative = sample.from_neighbours(solve, min(count, others)).T
        if relative.min() < 1e-8:
            raise InputError(
                f"a point has {sample.k} or more equally near neighbours, so its "
                "perplexity cannot be that low. Raise k."
            )
        if count >= others or np.mean(at_edge) < sample.cutoff:
            return width
        count *= 2


def _nearest(sample: Sample, _: Statistic) -> Array:
    """As in UMAP, a duplicate does not count as the nearest point."""
    return sample.from_neighbours(lambda distances, _: np.where(distances > 0, distances, np.inf).min(1))


def _kde(sample: Sample, _: Statistic) -> Array:
    """The width comes from the data, so that the estimate does not depend on their units."""
    width = float(np.median(sample.without_zeros(sample.radii))) * KDE_NEIGHBOURS ** (1 / sample.dimension)
    # Counting the point itself would bias the estimate upwards. It only keeps a lone point's estimate from zero.
    sums = np.maximum(sample.matrix(KERNELS["epanechnikov"](t / sp.Float(width)), loops=False).row_sums, 1)
    mass = ball_volume(sample.dimension) * 2 / (sample.dimension + 2)
    return sums / (sample.unit * width**sample.dimension * mass)


def _rowsum(sample: Sample, statistic: Statistic) -> Array:
    sums = sample.matrix(statistic.source, sample.loops).row_sums
    # A point with no edges keeps none, whatever it is multiplied by.
    return np.where(sums == 0, np.abs(sums).max() or 1.0, sums)


def _sinkhorn(sample: Sample, statistic: Statistic) -> Array:
    matrix, scaling = sample.matrix(statistic.source, sample.loops), np.ones(len(sample.cloud.points))
    # The matrix is used dozens of times, which is worth more memory.
    matrix.core.kept_edges *= 4
    for iteration in range(_SINKHORN_ITERATIONS):
        degrees = matrix.scaled(scaling, scaling).row_sums / sample.unit
        degrees[degrees == 0] = 1
        misses = np.abs(degrees - 1)
        # A check only takes means over rows, which a few stray points with no exact scaling do not move.
        if misses.max() < 1e-11 or (sample.dtype == np.float32 and (misses.mean() < 1e-4 or iteration == 60)):
            return scaling
        scaling = scaling / np.sqrt(degrees)
    raise InputError(
        "Sinkhorn scaling does not converge: some points have almost no neighbours. Raise h or k, or add loops."
    )


_RULES: Mapping[str, Callable[[Sample, Statistic], Array]] = {
    "knn": lambda sample, _: sample.without_zeros(sample.radii),
    "median_knn": lambda sample, _: sample.without_zeros(
        sample.from_neighbours(lambda d, _: np.sqrt(np.median(d**2, 1)))
    ),
    "nearest": _nearest,
    "umap_sigma": _umap_sigma,
    "perplexity_sigma": _perplexity_sigma,
    "kde": _kde,
    "degree": lambda sample, statistic: _rowsum(sample, statistic) / sample.unit,
    "rowsum": _rowsum,
    "sinkhorn": _sinkhorn,
}
