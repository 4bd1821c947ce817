"""How far each point's weights extend, found by evaluating the weight."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from lapsym.numeric.compile import Array, Compiled
from lapsym.spec.errors import InputError

_PROBES = 12
_FINE_STEP = 1.01


def pair_values(fields: Mapping[str, Array], rows: object, columns: object) -> dict[str, Array]:
    at_x = {f"{name}(x)": values[rows] for name, values in fields.items()}  # type: ignore[call-overload]
    return at_x | {f"{name}(y)": values[columns] for name, values in fields.items()}  # type: ignore[call-overload]


def peak(sizes: Array, distances: Array) -> float:
    """The weight where it matters most. The plain maximum would be infinite for a kernel such as 1/t."""
    return float(sizes[np.argmax(sizes * distances)])


def reaches(
    weight: Compiled, fields: Mapping[str, Array], count: int, farthest: float, cutoff: float
) -> tuple[Array, float]:
    """A t for each point such that beyond the larger of a pair's two, the weight is below a level; and that level.

    The level is `cutoff` times the smallest peak of any row. `farthest` is the largest t between the points.
    """
    extremes = [int(pick(values)) for values in fields.values() for pick in (np.argmin, np.argmax)]
    probes = np.unique([*extremes, *np.linspace(0, count - 1, _PROBES if fields else 1).astype(int)])
    grid = farthest * _FINE_STEP ** np.arange(-3000.0, 2)
    sizes = _sizes(weight, pair_values(fields, probes[:, None], probes[:, None]), grid)
    if not sizes.max() > 0:
        raise InputError("the weight is zero at all distances between these points. Check h, or the kernel.")
    level = cutoff * min(peak(row, grid) for row in sizes if row.any())
    significant = sizes > level
    last = np.where(significant, np.arange(len(grid)), 0).max(1)
    if not fields:
        return np.full(count, grid[last[0]] * _FINE_STEP), level
    # Other points need a scan only as fine as the narrowest outer band of weight that a probe showed.
    band = last - np.where(~significant & (np.arange(len(grid)) < last[:, None]), np.arange(len(grid)), 0).max(1)
    stride = int(np.clip(band[last > 0].min(initial=100) // 2, 1, 100))
    scan = grid[max(last.min() - stride, 0) : last.max() + 2 * stride : stride]
    own = _outermost(weight, pair_values(fields, slice(None), slice(None)), scan, level, farthest)
    first, second = (indices.ravel() for indices in np.meshgrid(probes, probes))
    across = _outermost(weight, pair_values(fields, first, second), grid[::stride], level, farthest)
    if np.all(across <= 1.05 * np.maximum(own[first], own[second])):
        return own * max(1.0, float(np.max(across / np.maximum(own[first], own[second]))) ** 2), level
    # The bandwidth is no mean of its two ends, so allow for the most extreme partner.
    for corner in product(*((values.min(), values.max()) for values in fields.values())):
        values = {f"{name}(x)": fields[name] for name in fields} | {
            f"{name}(y)": v for name, v in zip(fields, corner, strict=True)
        }
        own = np.maximum(own, _outermost(weight, values, scan, level, farthest))
    return own, level


def _sizes(weight: Compiled, values: Mapping[str, Array], distances: Array) -> Array:
    return np.atleast_2d(np.nan_to_num(np.abs(weight({**values, "t": distances}) * np.ones_like(distances)), posinf=0))


def _outermost(weight: Compiled, values: Mapping[str, Array], scan: Array, level: float, farthest: float) -> Array:
    """For each pair of field values, a t just beyond the last one at which the weight exceeds the level."""
    step, size = scan[1] / scan[0], max(np.size(value) for value in values.values())
    inside, distance = np.full(size, scan[0]), scan[0]
    while distance <= farthest and (distance < scan[-1] or inside.max() >= distance):
        distance *= step
        inside[np.abs(weight({**values, "t": distance})) > level] = distance
    while step > _FINE_STEP:
        step = np.sqrt(step)
        inside = np.where(np.abs(weight({**values, "t": inside * step})) > level, inside * step, inside)
    return inside * step
