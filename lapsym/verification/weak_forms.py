"""Sums over all points that measure how a sampled graph departs from a prediction.

A single row of a Laplacian is mostly noise. Each estimate here is a sum Σ g(xᵢ) (Lf)(xᵢ) against smooth g, with f a
coordinate or its square, in which that noise cancels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.space import Space
from lapsym.verification.calculus import Slopes


@dataclass(frozen=True)
class RowMoments:
    """For each row of a matrix: its sum, its first moment in the tangent frame, and half its variance per axis."""

    mass: Array
    first: Array
    half_variance: Array


class Directions:
    """The ways in which a field may be wrong: by a power of p, or by a smooth factor at right angles to that.

    Each is scaled to the steepness of log p, so that a departure reads as an exponent of p would.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.uniform = space.contrast < 1e-9
        self.names = ["p", "(log p)^2", *(name for name in space.fields(space.grid[:1]) if name != "p")]
        root = np.sqrt(space.grid_weights)[:, None]
        raw = self._raw(space.grid)
        self._means = space.grid_weights @ raw
        triangle = np.linalg.qr(root * (raw - self._means), mode="r")
        independent = np.abs(np.diag(triangle)) > 1e-2 * np.linalg.norm(triangle, axis=0)
        self.names = [name for name, keep in zip(self.names, independent, strict=True) if keep]
        self._mixing = np.zeros((raw.shape[1], len(self.names)))
        triangle = np.linalg.qr(root * (raw - self._means)[:, independent], mode="r")
        self._mixing[independent] = np.linalg.inv(triangle) * np.diag(triangle)
        steepness = np.sqrt(np.mean(np.square(self.at(Slopes(space, space.typical_points))[1]), axis=(1, 2)))
        self._mixing *= steepness[0] / steepness
        self._on_grid = self.values(space.grid)
        self.variances = space.grid_weights @ self._on_grid**2
        self._third = space.grid_weights @ self._on_grid[:, 0] ** 3

    def _raw(self, chart: Array) -> Array:
        logs = {name: np.log(values) for name, values in self.space.fields(chart).items()}
        leading = self.space.embed(chart).sum(-1) / self.space.length if self.uniform else logs["p"]
        return np.stack([leading, (leading - self._centre) ** 2, *(logs[name] for name in logs if name != "p")], -1)

    @cached_property
    def _centre(self) -> float:
        return 0.0 if self.uniform else float(np.mean(np.log(self.space.density(self.space.typical_points))))

    def values(self, chart: Array) -> Array:
        return (self._raw(chart) - self._means) @ self._mixing

    def at(self, slopes: Slopes) -> tuple[Array, Array]:
        """Values with axes (direction, point), and gradients with axes (direction, point, frame)."""
        values = self.values(slopes.chart)
        return values[0].T.copy(), ((values[1:] - values[0]) / slopes.step).T.copy()

    def controls(self, values: Array) -> Array:
        """Functions whose true mean is zero. Their sample means say how unevenly the points happened to fall."""
        return np.vstack([values, values[0] ** 2 * values[0] - self._third])

    @cached_property
    def _tilts(self) -> tuple[Array, Array, Array]:
        exponents = np.sinh(np.linspace(-2, 2, 201)) / np.sqrt(self.variances[0])
        counts, edges = np.histogram(self._on_grid[:, 0], 2000, weights=self.space.grid_weights)
        values = (edges[1:] + edges[:-1]) / 2
        values -= counts @ values
        tilted = np.exp(np.outer(exponents, values)) * counts
        return tilted @ values / tilted.sum(1) / (counts @ values**2), exponents, np.log(tilted.sum(1))

    def power_law(self, mean: Array, slope: Array) -> tuple[Array, Array]:
        """log c and δ of the c exp(δ φ) that has this mean, and this slope of regression on the first direction φ."""
        slopes, exponents, log_means = self._tilts
        return np.log(mean) - np.interp(slope, slopes, log_means), np.interp(slope, slopes, exponents)


def level_and_shape(ratio: Array, values: Array, directions: Directions, parts: int, window: Array) -> Array:
    """For measured over predicted: the log of its level, then its departure in each direction.

    Column 0 is from all the points, and the others from each part alone.
    """
    mean, centre, product, square = (
        pooled(window * term, parts) / pooled(window, parts) for term in (ratio, values, values * ratio, values**2)
    )
    slopes = (product / mean - centre) / (square - centre**2)
    level, slopes[0] = directions.power_law(mean, slopes[0])
    return np.vstack([level, slopes])


def drift_departure(rows: RowMoments, predicted_rate: Array, log_q_slope: Array, gradients: Array, parts: int) -> Array:
    """The projection of the measured ∇log q minus the predicted one on each direction's gradient.

    The measured second moment stands beside the first, so an error in the speed does not show here.
    """
    residual = (rows.first - rows.half_variance[:, None] * log_q_slope) / predicted_rate[:, None]
    steepness = np.einsum("anm,anm->an", gradients, gradients) * (rows.half_variance / predicted_rate)
    return pooled(np.einsum("anm,nm->an", gradients, residual), parts) / pooled(steepness, parts)


def pooled(values: Array, parts: int) -> Array:
    """Means over the last axis: of all of it, and then of each of its equal parts."""
    each = values.reshape(*values.shape[:-1], parts, -1).mean(-1)
    return np.concatenate([each.mean(-1, keepdims=True), each], -1)
