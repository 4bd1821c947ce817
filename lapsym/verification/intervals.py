"""From replicates along a ladder to an estimate whose interval covers both noise and bias."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lapsym.numeric.compile import Array
from lapsym.verification.check import Check, Rung
from lapsym.verification.ladder import Ladder

CONFIDENCE = 0.95
# The powers of the scale in the bias, and how large each coefficient is allowed to be
# against the trend that the ladder shows. benchmarks/calibrate.py measures the coverage that results.
_SERIES = {
    "smooth": ((2, 2), (4, 0.05), (6, 0.001)),
    "kinked": ((1, 1.5), (2, 0.5), (3, 0.02)),
    "unknown": ((1, 0.5), (2, 0.5), (4, 0.005)),
}
# How many standard errors of a fitted coefficient are put down to noise.
_DISCOUNTS = np.array([0.5, 0.5, 1.5])


class Estimate(NamedTuple):
    value: float
    noise: float
    bias: float
    rungs: Array
    rung_noise: Array


def controlled(observed: list[list[Array]], controls: list[list[Array]]) -> Array:
    """Estimates by replicate and rung, less the part that is due to how unevenly each sample happened to fall.

    The arguments go by replicate and then by rung, as `Replicate` holds them.
    """
    rungs = np.array([[rung[0] for rung in replicate] for replicate in observed])
    unevenness = np.array([[rung[:, 0] for rung in replicate] for replicate in controls])
    return rungs - unevenness @ _sensitivity([rungs[2] for rungs in observed], [rungs[2] for rungs in controls])


def as_check(
    found: Estimate, ladder: Ladder, dimension: int, quantity: str, predicted: float, tolerance: float, ratio: bool
) -> Check:
    """`found` is the departure from the prediction: the log of a ratio, or else a difference."""

    def shown(departure: float) -> float:
        return float(predicted * np.exp(departure) if ratio else predicted + departure)

    # The bound on the bias is not itself trusted to better than a fifth of the tolerance.
    unit, half_width = predicted if ratio else 1.0, float(np.clip(found.noise + found.bias, tolerance / 5, 100))
    rungs = zip(ladder.levels, found.rungs, found.rung_noise, strict=True)
    steps = tuple(Rung(level.scale, shown(value), float(unit * noise)) for level, value, noise in rungs)
    value, low, high = (shown(found.value + side * half_width) for side in (0, -1, 1))
    return Check("sampled", dimension, quantity, float(predicted), value, low, high, float(unit * tolerance), steps)


def estimate(ladder: Ladder, rungs: Array) -> Estimate:
    """Extrapolate estimates, by replicate and rung, to scale 0."""
    if not np.isfinite(rungs).all():
        return Estimate(0.0, np.inf, np.inf, np.nan_to_num(rungs[0], posinf=0, neginf=0), np.zeros(len(rungs[0])))
    quantile = stdtrit(len(rungs) - 1, (1 + CONFIDENCE) / 2)
    powers, shares = np.array(_SERIES[ladder.series]).T
    terms = np.array([level.scale for level in ladder.levels])[:, None] ** powers
    bounds = _coefficient_bounds(rungs, terms, shares)
    # The combination of rungs with the least noise and worst-case bias together. Covariances between rungs are
    # too poorly known from a few replicates to choose it by, so only the variance of their differences is used.
    scatter = np.mean(np.var(np.diff(rungs), axis=0, ddof=1)) / (2 * len(rungs))
    risk = quantile**2 * (scatter + 1e-14) * np.eye(len(terms)) + (terms * bounds) @ (terms * bounds).T
    weights = np.linalg.solve(risk, np.ones(len(terms)))
    fits = rungs @ weights / weights.sum()
    bias = np.linalg.norm(weights @ terms / weights.sum() * bounds) + ladder.truncation
    # A series whose first term is large has later terms of the order of its square.
    bias += (fits.mean() - rungs[:, 0].mean()) ** 2 / 2
    # Once steps span much of the manifold, the graphs follow no series at all, however regular they look.
    bias += 12 * ladder.coarseness**4
    return Estimate(
        fits.mean(), quantile * _standard_error(fits), bias, rungs.mean(0), quantile * _standard_error(rungs)
    )


def _standard_error(values: Array) -> Array:
    return values.std(0, ddof=1) / np.sqrt(len(values))


def _coefficient_bounds(rungs: Array, terms: Array, shares: Array) -> Array:
    """A share of the trend along the ladder, or the coefficient that the data show if that is larger."""
    trend = (np.ptp(rungs.mean(0)) + _standard_error(rungs[:, -1] - rungs[:, 0])) / np.ptp(terms[:, 0])
    # Two terms of opposite sign make a hump that hides them from the trend, so they are fitted together.
    design = np.column_stack([np.ones(len(terms)), terms])
    shown = rungs @ np.vstack([np.linalg.pinv(design[:, :3])[1:], np.linalg.pinv(design)[3:]]).T
    return np.maximum(shares * trend, np.abs(shown.mean(0)) - _DISCOUNTS * _standard_error(shown))


def _sensitivity(observed: list[Array], controls: list[Array]) -> Array:
    """How an estimate responds to unevenness of the sample, from the many small samples of a coarse rung."""
    outcomes = np.concatenate([values[1:] for values in observed])
    design = np.hstack([values[:, 1:] for values in controls]).T
    if not np.isfinite(outcomes).all():
        return np.zeros(design.shape[1])
    return np.linalg.lstsq(design - design.mean(0), outcomes - outcomes.mean())[0]
