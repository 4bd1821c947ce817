"""Settle m, k and h for a graph on given points."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import sympy as sp

from lapsym.numeric.cloud import Cloud
from lapsym.numeric.compile import compile_expression
from lapsym.numeric.dimension import estimate_dimension
from lapsym.numeric.sample import ball_volume, bandwidth_for
from lapsym.spec.errors import InputError
from lapsym.spec.lower import Weight
from lapsym.spec.symbols import field_names, m, parameter_names
from lapsym.spec.vocabulary import NEIGHBOUR_STATISTICS, POINT_STATISTICS

_MAX_DIMENSION = 100


@dataclass(frozen=True)
class Scale:
    """`dimension` and `h` are None where the weights do not depend on them and they were not given."""

    dimension: int | None
    k: int | None
    h: float | None
    notes: tuple[str, ...]


def choose_scale(weight: Weight, cloud: Cloud, k: int | None, h: float | None, needs_h: bool, needs_m: bool) -> Scale:
    if h is not None and not (isinstance(h, Real) and 1e-100 < h < 1e100):
        raise InputError("h must be a positive number, between 1e-100 and 1e100.")
    counts, notes = bool(weight.kinds & set(POINT_STATISTICS)), []
    ridge = [] if weight.regularizer is None else [weight.regularizer]
    needs_h = (
        needs_h or "h" in parameter_names(*ridge) or weight.rate != 1 or not all(map(_is_scale_free, weight.formulas))
    )
    if k is None and h is None:
        k = min(max(round(cloud.size**0.4), 10), cloud.size - 1)
        notes.append(f"Neither k nor h was given, so k = {k}.")
        if not counts:
            rows = np.linspace(0, cloud.size - 1, 101).astype(int).tolist()
            h = float(np.sqrt(np.median([cloud.nearest(slice(row, row + 1), k)[1][0, -1] for row in rows]))) or 1.0
            k, notes = None, [f"Neither k nor h was given, so h = {h:.4g}, the median distance to neighbour {k}."]
    dimension = int(weight.dimension) if weight.dimension.is_Integer else None
    mentions_m = any(formula.has(m) for formula in (*weight.formulas, weight.rate, *ridge)) or weight.kinds & {
        "kde",
        "degree",
        "sinkhorn",
    }
    if dimension is None and (needs_m or mentions_m or (h is None and needs_h) or (k is None and counts)):
        estimate = estimate_dimension(cloud)
        dimension = max(round(estimate), 1)
        notes.append(
            f"The dimension was estimated from the points as {estimate:.1f}, so m = {dimension}. Give it with --set m=."
        )
    if dimension is not None and dimension > min(cloud.points.shape[1], _MAX_DIMENSION):
        raise InputError(
            f"m = {dimension} is more than the points' {cloud.points.shape[1]} coordinates, or than {_MAX_DIMENSION}."
        )
    if dimension is not None and k is None and counts:
        assert h is not None
        k = max(round(min(cloud.size * ball_volume(dimension) * min(h, 1e3) ** dimension, 1e18)), 1)
        notes.append(f"h = {h:g} implies k = {k:,}.")
    if isinstance(k, Integral) and counts and k >= cloud.size:
        raise InputError(f"k = {k:,} is too many: each point has only {cloud.size - 1:,} others. Lower k, or h.")
    if dimension is not None and h is None:
        assert k is not None
        h = bandwidth_for(k, cloud.size, dimension)
    return Scale(dimension, k, h, tuple(notes))


def _is_scale_free(formula: sp.Expr) -> bool:
    """Whether the weight stays the same when t and the neighbour distances are all measured in another unit."""
    if formula.has(m):
        return False
    rng, weight = np.random.default_rng(0), compile_expression(formula)
    lengths = ["t", *(f"{name}({point})" for name in NEIGHBOUR_STATISTICS for point in "xy")]
    values = {
        name: rng.lognormal(size=500) for name in [*lengths, *(f"{n}({p})" for n in field_names(formula) for p in "xy")]
    }
    rescaled = [weight(values | {name: unit * values[name] for name in lengths}) for unit in (1, 2.0**-12, 2.0**12)]
    return all(np.allclose(rescaled[0], other, rtol=1e-9, atol=0) for other in rescaled[1:]) and bool(
        np.any(rescaled[0])
    )
