"""Choose the graphs to sample.

Along the ladder h is proportional to k^(−1/2), so the bias from h and the bias from noisy statistics are one power
series in one scale. Each coarser rung splits the same points into more, smaller samples. The noise that comes from
where the points fell is then the same on every rung, and extrapolation does not amplify it.
"""

import math
from dataclasses import dataclass

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.continuum import Continuum
from lapsym.numeric.graph import separate
from lapsym.numeric.sample import KDE_NEIGHBOURS, ball_volume, bandwidth_for
from lapsym.spec.errors import InputError
from lapsym.spec.vocabulary import POINT_STATISTICS
from lapsym.verification.trial import Trial

RUNGS = 4
# From one rung to the next the scale grows by a ratio in this range: the more, the less extrapolation amplifies noise.
_RATIOS = (1.25, 1.55)
_FEWEST_ON_LAST_RUNG = 6
# The step's spread, over the manifold's length scale, times √(neighbours).
_BALANCE = 0.5
_FEWEST_NEIGHBOURS = 18
# A statistic enters through modest powers, so its spread counts for less than that of the step.
_SHARE_OF_STATISTIC = 0.6
# Work is counted in edges. These are the costs of other things in that unit.
_WORK_PER_POINT = 80
_WORK_PER_NEIGHBOUR = {"umap_sigma": 5, "perplexity_sigma": 50, "nearest": 0.5, "median_knn": 1}


@dataclass(frozen=True)
class Level:
    parts: int
    size: int
    k: int
    h: float
    # Relative to the finest rung.
    scale: float


@dataclass(frozen=True)
class Ladder:
    levels: tuple[Level, ...]
    # Which powers of the scale the bias has: "smooth", "kinked", or for a black box "unknown".
    series: str
    cutoff: float = 0.0
    # The share of the second moment that the cutoff leaves out.
    truncation: float = 0.0
    # A step on the finest rung, over the manifold's length scale.
    coarseness: float = 0.0


@dataclass(frozen=True)
class Footprint:
    """What a row looks like at a typical point, with lengths in units of h and counts in units of k."""

    spread: float
    effective: float
    # The points within reach, for each matrix that must be computed.
    reached: tuple[float, ...]
    cutoff: float


def footprint(trial: Trial, truncation: float) -> Footprint:
    space, dimension = trial.space, trial.dimension
    chart = space.typical_points[np.argsort(space.density(space.typical_points))][[60, 200, 340]]
    cores = dict.fromkeys(separate(formula)[1] for formula in trial.weight.formulas)
    spreads, effective, reached, cutoffs = [], [], [], []
    for centre in chart:
        graph = Continuum(space, trial.weight, centre, trial.k)
        shape = graph.profile(trial.weight.expression)
        spreads.append(shape.spread)
        effective.append(space.density(centre) * shape.volume)
        cuts = np.array([graph.profile(core).cut(truncation) for core in cores])
        reached.append(space.density(centre) * cuts[:, 0] ** dimension)
        cutoffs.append(cuts[:, 1].min())
    spread = max(np.sqrt(np.mean(np.square(spreads))), _SHARE_OF_STATISTIC * _statistics_spread(trial, chart))
    return Footprint(float(spread), float(min(effective)), tuple(np.mean(reached, 0)), min(cutoffs))


def _statistics_spread(trial: Trial, chart: Array) -> float:
    """A statistic is an average over k points or more, however narrow the kernel is, and has that average's bias."""
    kinds, dimension = trial.weight.kinds & set(POINT_STATISTICS), trial.dimension
    if not kinds:
        return 0.0
    radii = ((KDE_NEIGHBOURS if "kde" in kinds else 1) / trial.space.density(chart)) ** (1 / dimension)
    return float(np.sqrt(np.mean(radii**2) / (dimension + 2)))


def plan(trial: Trial, row: Footprint, work: float, truncation: float) -> Ladder:
    """The finest ladder of which one replicate costs about this much work, unless the trial has its own size."""
    dimension = trial.dimension
    counts_neighbours = bool(trial.weight.kinds & set(POINT_STATISTICS))
    effective = min(row.effective, 1) if counts_neighbours else row.effective

    # A loop weighs as much as several neighbours.
    effective /= 3 if trial.weight.loops and not counts_neighbours else 1

    def ratio(k: float) -> float:
        return float(np.clip((k * effective / _FEWEST_ON_LAST_RUNG) ** (0.5 / (RUNGS - 1)), *_RATIOS))

    def affordable(k: float) -> float:
        steps = [1.0 if trial.k_is_fixed else ratio(k) ** (-2 * rung) for rung in range(RUNGS)]
        return trial.size or work / sum(_work_per_row(trial, row, k * step) for step in steps)

    def balanced(k: float) -> float:
        h = _BALANCE * trial.space.length / (row.spread * np.sqrt(k * effective))
        return k / (ball_volume(dimension) * h**dimension)

    def ladder(levels: tuple[Level, ...], series: str) -> Ladder:
        return Ladder(levels, series, row.cutoff, truncation, levels[0].h * row.spread / trial.space.length)

    if trial.k_is_fixed:
        return ladder(fixed_k_levels(int(affordable(trial.k)), trial.k, dimension), "smooth")
    k = _FEWEST_NEIGHBOURS / (1 if counts_neighbours else effective)
    fewest = k
    while balanced(k) < affordable(k):
        k *= 1.02
    if trial.size and trial.construction.k:
        # With more neighbours than the balance, the coarse rungs leave the range in which the bias is a short series.
        low, high = math.ceil(fewest), math.ceil(k)
        if not low <= trial.construction.k <= high:
            raise InputError(
                f"with n = {trial.size:,} and m = {dimension}, the bias is bounded only for k from {low} to {high}. "
                "Change --k or --n, or leave --k out."
            )
        k = trial.construction.k
    levels = _levels(affordable(k), round(k) if counts_neighbours else k, dimension, ratio(k), counts_neighbours)
    return ladder(levels, "kinked" if trial.weight.may_have_kink else "smooth")


def fixed_k_levels(size: int, k: int, dimension: int) -> tuple[Level, ...]:
    splits = sorted({max(rung + 1, round(1.35 ** (rung * dimension))) for rung in range(RUNGS)})
    return tuple(
        Level(parts, size // parts, k, bandwidth_for(k, size // parts, dimension), parts ** (1 / dimension))
        for parts in splits
    )


def _levels(size: float, k: float, dimension: int, ratio: float, whole: bool) -> tuple[Level, ...]:
    levels = []
    for rung in range(RUNGS):
        target = k * round(ratio ** (rung * (dimension + 2))) ** (-2 / (dimension + 2))
        neighbours = max(round(target), 2) if whole else target
        parts = round((k / neighbours) ** (dimension / 2 + 1))
        count = max(int(size) // parts, 4 * round(neighbours) if whole else 20)
        h = bandwidth_for(neighbours, count, dimension)
        levels.append(Level(parts, count, max(round(neighbours), 1), h, float(np.sqrt(k / neighbours))))
    return tuple(levels)


def _work_per_row(trial: Trial, row: Footprint, k: float) -> float:
    kinds = trial.weight.kinds
    searches = len(kinds & set(POINT_STATISTICS)) + 6 * ("kde" in kinds)
    solving = k * sum(_WORK_PER_NEIGHBOUR.get(kind, 0) for kind in kinds)
    # A search visits more of the tree in more dimensions.
    per_point = _WORK_PER_POINT * (1 + min(searches, 3) / 2) * 1.5 ** (trial.dimension - 2)
    return per_point + k * (sum(row.reached) + searches / 2) + solving
