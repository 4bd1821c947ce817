"""Integrate a weight against the density, along rays from given centres, with panels that end at its jumps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Protocol

import numpy as np
import sympy as sp
from scipy.special import roots_gegenbauer

from lapsym.numeric.compile import Array, Compiled, compile_expression
from lapsym.numeric.metric import Metric
from lapsym.numeric.reach import peak
from lapsym.numeric.space import Space, gauss_rule
from lapsym.spec.errors import UnsupportedError
from lapsym.spec.symbols import Step, t

_NODES = 20
_NEGLIGIBLE = 1e-14
_MAX_PANELS = 150


class Fields(Protocol):
    def __call__(self, chart: Array) -> dict[str, Array]: ...


@dataclass(frozen=True)
class Rows:
    """Rows of the n = ∞ weight matrix over n h^m, as nodes and masses with axes (centre, node)."""

    chart: Array
    # y − x, in units of h.
    steps: Array
    masses: Array


@cache
def directions(dimension: int, count: int = 6) -> tuple[Array, Array]:
    """Unit vectors in opposite pairs, with weights that integrate polynomials of degree below `count` over the sphere.

    Pairs make the even part of a kink cancel in the first moment, as it does under the exact integral.
    """
    if dimension == 1:
        return np.array([[1.0], [-1.0]]), np.ones(2)
    if dimension == 2:
        angles = 0.3 + np.arange(count) * 2 * np.pi / count
        return np.stack([np.cos(angles), np.sin(angles)], -1), np.full(count, 2 * np.pi / count)
    heights, weights = roots_gegenbauer(count // 2, (dimension - 2) / 2)
    lower, lower_weights = directions(dimension - 1, count)
    vectors = [np.column_stack([np.full(len(lower), height), np.sqrt(1 - height**2) * lower]) for height in heights]
    return np.concatenate(vectors), np.outer(weights, lower_weights).ravel()


@cache
def _panel_rule() -> tuple[Array, Array]:
    """Gauss's rule on [0, 1] after s = sin² θ, which also removes a square-root singularity at either end."""
    angles, weights = gauss_rule(_NODES, 0, np.pi / 2)
    return np.sin(angles) ** 2, weights * np.sin(2 * angles)


@cache
def _switches(weight: sp.Expr) -> list[Compiled]:
    """Functions that change sign wherever the weight jumps or has a kink in t."""
    gaps = {step.args[0] - step.args[1] for step in weight.atoms(Step)} | {
        node.args[0] for node in weight.atoms(sp.Abs)
    }
    for choice in weight.atoms(sp.Max, sp.Min):
        gaps |= {first - second for index, first in enumerate(choice.args) for second in choice.args[:index]}
    return [compile_expression(gap) for gap in sorted(gaps, key=str) if gap.has(t)]


def _roots(function: Callable[..., Array], low: Array, high: Array, at_low: Array, at_high: Array) -> Array:
    """The Illinois method, which a narrow bracket brings to rounding error in a few steps."""
    for _ in range(60):
        gap = at_high - at_low
        middle = high - (high - low) * np.divide(at_high, gap, out=np.zeros_like(gap), where=gap != 0)
        if np.allclose(middle, high, rtol=1e-14, atol=0):
            break
        at_middle = function(middle)
        crossed = at_middle * at_high < 0
        low, at_low = np.where(crossed, high, low), np.where(crossed, at_high, at_low / 2)
        high, at_high = middle, at_middle
    return high


@dataclass(frozen=True)
class Profile:
    """The weight as a function of t alone, with y's fields frozen at x."""

    # The root mean square step along one axis.
    spread: float
    # (∫w)²/∫w², in unit balls: how much of the manifold a row effectively averages over.
    volume: float
    # Panels on which it is smooth, but for its switches.
    edges: Array
    distances: Array
    # At each distance: the weight over its peak, and the share of the second moment that lies farther out.
    heights: Array
    tails: Array

    def cut(self, tail: float) -> tuple[float, float]:
        """A distance that leaves out this share of the second moment, and a cutoff that keeps all within it."""
        last = np.flatnonzero(self.tails > tail)[-1]
        return float(self.distances[last]), min(float(self.heights[last]), 1e-3)


def profile(weight: sp.Expr, fields: dict[str, float], dimension: int) -> Profile:
    frozen = {f"{name}({point})": value for name, value in fields.items() for point in "xy"}
    compiled = compile_expression(weight)

    def size(distance: Array) -> Array:
        return np.abs(np.broadcast_to(compiled(frozen | {"t": distance}), distance.shape)) * distance ** (dimension - 1)

    grid = np.geomspace(1e-7, 1e7, 3225)
    jumps = np.zeros(0)
    for switch in _switches(weight):
        values = np.broadcast_to(switch(frozen | {"t": grid}), grid.shape)
        (cells,) = np.nonzero(np.sign(values[:-1]) * np.sign(values[1:]) <= 0)
        cells = cells[values[cells] != 0]
        found = _roots(
            lambda d, f=switch: f(frozen | {"t": d}), grid[cells], grid[cells + 1], values[cells], values[cells + 1]
        )
        jumps = np.union1d(jumps, found)
    fine = np.union1d(grid, jumps)
    middles = (fine[1:] + fine[:-1]) / 2
    masses = np.nan_to_num(size(middles), posinf=0) * np.diff(fine)
    if not masses.sum() > 0:
        raise UnsupportedError("the weight is zero, or not finite, for all t between 1e-7 and 1e7.")
    second = masses * middles**2
    spread = float(np.sqrt(second.sum() / masses.sum() / dimension))
    tails = np.cumsum(second[::-1])[::-1] / second.sum()
    reach = fine[1:][tails > _NEGLIGIBLE][-1]
    heights = masses / np.diff(fine) / middles ** (dimension - 1)
    ends = np.geomspace(2.7 * spread, max(1.45 * reach, 2.7 * spread), 1 + int(np.log(1 + reach / spread)))
    edges = _refined(size, np.union1d([0, *ends, 1.45 * reach], jumps[jumps < 1.45 * reach]), masses.sum(), spread)
    return Profile(
        spread,
        float(dimension * masses.sum() ** 2 / (masses @ heights)),
        np.setdiff1d(edges, jumps),
        middles,
        heights / peak(heights, middles),
        tails,
    )


def _refined(size: Callable[[Array], Array], edges: Array, total: float, spread: float) -> Array:
    """Halve panels until halving no longer changes the moments."""
    nodes, weights = _panel_rule()

    def moment(low: float, high: float) -> float:
        distance = low + (high - low) * nodes
        return float((high - low) * np.nan_to_num(size(distance) * (1 + (distance / spread) ** 2)) @ weights)

    found, pending = list(edges), list(pairwise(edges))
    while pending and len(found) < _MAX_PANELS:
        low, high = pending.pop(0)
        middle = (low + high) / 2
        if (
            abs(moment(low, high) - moment(low, middle) - moment(middle, high)) > 1e-11 * total
            and high - low > 1e-5 * spread
        ):
            found.append(middle)
            pending += [(low, middle), (middle, high)]
    return np.sort(found)


def integrate(
    space: Space,
    weight: sp.Expr,
    centres: Array,
    at_centres: dict[str, Array],
    fields: Fields,
    h: float,
    edges: Array,
    angles: int = 6,
    metric: Metric | None = None,
) -> Rows:
    """Polar coordinates in the chart about each centre, with the radius in units of h. Rays stop at a boundary."""
    units, unit_weights = directions(space.dimension, angles)
    axes = space.axes(centres) if metric is None else metric.axes(at_centres, space.dimension)
    rays = h * np.einsum("cij,uj->cui", axes, units).reshape(-1, space.dimension)
    owner = np.repeat(np.arange(len(centres)), len(units))
    origin = space.embed(centres)

    def along(ray: Array, radius: Array) -> tuple[Array, Array, dict[str, Array]]:
        chart = centres[owner[ray]] + radius[..., None] * rays[ray]
        steps = (space.embed(chart) - origin[owner[ray]]) / h
        values = {f"{name}(y)": value for name, value in fields(chart).items()}
        values |= {f"{name}(x)": value[owner[ray]] for name, value in at_centres.items()}
        distances = metric.distances(steps, values) if metric else np.sqrt(np.einsum("...d,...d->...", steps, steps))
        return chart, steps, values | {"t": distances}

    every = np.arange(len(rays))[:, None]
    breaks = [np.broadcast_to(edges, (len(rays), len(edges)))]
    scan = np.concatenate([np.linspace(low, high, 12, endpoint=False) for low, high in pairwise(edges)] + [edges[-1:]])
    scan[0] = 1e-3 * scan[1]
    on_scan = along(every, np.broadcast_to(scan, (len(rays), len(scan))))[2] if _switches(weight) else {}
    for switch in _switches(weight):
        values = switch(on_scan)
        changes = (values[:, :-1] > 0) != (values[:, 1:] > 0)
        ray, cell = np.nonzero(changes)
        found = np.full((len(rays), changes.sum(1).max()), edges[-1])
        found[ray, np.cumsum(changes, 1)[ray, cell] - 1] = _roots(
            lambda radius, f=switch, r=ray: f(along(r, radius)[2]),
            scan[cell],
            scan[cell + 1],
            values[ray, cell],
            values[ray, cell + 1],
        )
        breaks.append(found)
    ends = np.sort(np.concatenate(breaks, 1), 1)
    for axis, side in space.boundaries:
        with np.errstate(divide="ignore"):
            exits = (space.box[axis, side] - centres[owner, axis]) / rays[:, axis]
        ends = np.minimum(ends, np.where(exits > 0, exits, np.inf)[:, None])
    nodes, weights = _panel_rule()
    widths = np.diff(ends)[..., None]
    radius = (ends[:, :-1, None] + widths * nodes).reshape(len(rays), -1)
    chart, steps, values = along(every, radius)
    cells = (widths * weights).reshape(radius.shape) * radius ** (space.dimension - 1)
    cells *= (np.tile(unit_weights, len(centres)) * np.abs(np.linalg.det(axes))[owner])[:, None]
    masses = (
        np.where(cells > 0, compile_expression(weight)(values), 0)
        * cells
        * values["p(y)"]
        * space.volume_element(chart)
    )
    count = len(centres)
    return Rows(
        chart.reshape(count, -1, space.dimension), steps.reshape(count, -1, steps.shape[-1]), masses.reshape(count, -1)
    )
