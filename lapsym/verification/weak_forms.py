"""Sums over all points that measure how a sampled graph departs from a prediction.

A single row of a Laplacian is mostly noise. Each estimate here is a sum Σ g(xᵢ) (Lf)(xᵢ) against smooth g, with f a
coordinate or its square, in which that noise cancels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.space import Space
from lapsym.verification.calculus import Slopes
from lapsym.verification.expected import Expected

# A quantity's name, and the direction of its departure.
Key = tuple[str, str]
# In place of a direction: the constant factor.
LEVEL = ""


@dataclass(frozen=True)
class RowMoments:
    """For each row of a matrix: its sum, its first moment, and half its variance per axis."""

    mass: Array
    first: Array
    half_variance: Array
    # How much each row counts towards a drift.
    weight: Array | float = 1.0

    def in_frame(self, frame: Array) -> "RowMoments":
        return replace(self, first=np.einsum("nd,ndm->nm", self.first, frame))


def steepness_of(gradients: Array) -> Array:
    return np.sqrt(np.mean(np.square(gradients), axis=(1, 2)))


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
        sizes = steepness_of(self._along(Slopes(space, space.typical_points))[1])
        self._mixing *= sizes[0] / sizes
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
        return self._along(slopes)

    def _along(self, slopes: Slopes) -> tuple[Array, Array]:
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


@lru_cache(maxsize=16)
def directions_on(space: Space) -> Directions:
    return Directions(space)


class Sums:
    """Running sums over the points of `parts` samples of equal size, which arrive in order."""

    def __init__(self, size: int, parts: int) -> None:
        self._size, self._parts, self._seen = size, parts, 0
        self._totals: dict[Any, list[Array]] = {}

    def add(self, terms: Mapping[Any, Sequence[Array]]) -> "Sums":
        """Each array has the next points along its last axis."""
        start, stop = self._seen, self._seen + next(iter(terms.values()))[0].shape[-1]
        touched = np.arange(start // self._size, (stop - 1) // self._size + 1)
        cuts, self._seen = np.maximum(touched * self._size - start, 0), stop
        for name, arrays in terms.items():
            totals = self._totals.setdefault(name, [np.zeros((*array.shape[:-1], self._parts)) for array in arrays])
            for total, array in zip(totals, arrays, strict=True):
                total[..., touched] += np.add.reduceat(array, cuts, axis=-1)
        return self

    @property
    def means(self) -> dict[Any, list[Array]]:
        """Column 0 is from all the points, and the others from each part alone."""
        return {
            name: [np.concatenate([total.mean(-1, keepdims=True), total], -1) / self._size for total in totals]
            for name, totals in self._totals.items()
        }


def drift_terms(rows: RowMoments, predicted_rate: Array, log_q_slope: Array, gradients: Array) -> list[Array]:
    """The ratio of their sums projects the measured ∇log q, minus the predicted one, on each direction's gradient.

    The measured second moment stands beside the first, so an error in the speed does not show here.
    """
    predicted_rate = predicted_rate / rows.weight
    residual = (rows.first - rows.half_variance[:, None] * log_q_slope) / predicted_rate[:, None]
    steepness = np.einsum("anm,anm->an", gradients, gradients) * (rows.half_variance / predicted_rate)
    return [np.einsum("anm,nm->an", gradients, residual), steepness]


def summands(
    matrices: Mapping[str, RowMoments], expected: Expected, values: Array, gradients: Array
) -> dict[tuple[str, str], list[Array]]:
    """L_rw is tested against its own invariant measure D, which makes its drift the same sum as that of L_u.

    L_u has the rate degree · speed. The factors degree^(−1/2) in L_n take the degree out of its drift.
    """
    plain, window = matrices["L_u"], expected.window
    drifts = {"q": (plain, expected.speed * expected.degree, expected.log_q_slope)}
    ratios = {
        "speed": np.divide(plain.half_variance, plain.mass, out=expected.speed.copy(), where=plain.mass > 0)
        / expected.speed,
        "degree": plain.mass / expected.degree,
        "L_u": plain.half_variance / (expected.speed * expected.degree),
    }
    if "L_n" in matrices:
        drifts["L_n"] = (matrices["L_n"], expected.speed, expected.log_q_slope - expected.log_degree_slope)
        ratios["L_n"] = matrices["L_n"].half_variance / expected.speed
    windowed = window * values
    with np.errstate(all="ignore"):
        return {
            ("window", ""): [window, windowed, windowed * values],
            **{("ratio", name): [window * ratio, windowed * ratio] for name, ratio in ratios.items()},
            **{
                ("drift", name): drift_terms(rows, rate / window, slope, gradients)
                for name, (rows, rate, slope) in drifts.items()
            },
        }


def departures(sums: Sums, directions: Directions) -> dict[Key, Array]:
    """From the sums of `summands`: the log of each level over its prediction, and the departure in each direction."""
    means = sums.means
    found: dict[Key, Array] = {}
    with np.errstate(all="ignore"):
        weight, *moments = means.pop(("window", ""))
        centre, square = moments / weight
        for (kind, name), (first, second) in means.items():
            if kind == "drift":
                fitted, along = first / second, directions.names if name == "q" else directions.names[:1]
            else:
                slopes = (second / first - centre) / (square - centre**2)
                level, slopes[0] = directions.power_law(first / weight, slopes[0])
                fitted = np.vstack([level, slopes])
                along = [LEVEL, *directions.names] if name in ("speed", "degree") else [LEVEL]
            found |= {(name, direction): value for direction, value in zip(along, fitted, strict=False)}
    return found
