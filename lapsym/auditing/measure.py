"""Run a builder along a ladder of sample sizes, and estimate its exponents."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lapsym.auditing.balance import balancing_weights
from lapsym.auditing.builder import Builder
from lapsym.auditing.directions import EveryDirection
from lapsym.auditing.findings import finite_part
from lapsym.numeric.compile import Array
from lapsym.numeric.graph import row_moments
from lapsym.numeric.space import Space
from lapsym.verification.by_sampling import REPLICATES
from lapsym.verification.calculus import Slopes
from lapsym.verification.expected import Expected
from lapsym.verification.intervals import Estimate, controlled, estimate
from lapsym.verification.ladder import Ladder, Level
from lapsym.verification.weak_forms import (
    LEVEL,
    Key,
    RowMoments,
    Sums,
    departures,
    drift_terms,
    summands,
)

_SPLITS = (1, 2, 4, 8)
# A directed graph's first moments drown in noise when its steps are much shorter than this share of the manifold.
_SHORTEST_DIRECTED_STEP = 0.04
_MOST_EXTRA_SPLITS = 12
_CURVE_POINTS = 9


@dataclass(frozen=True)
class Run:
    """One sample, and the moments of the rows of its graphs on each rung."""

    slopes: Slopes
    rungs: list[RowMoments]


@dataclass
class Survey:
    builder: Builder
    space: Space
    size: int
    seed: int
    # A bias in the drift that no sample size removes.
    false_drift: float
    splits: tuple[int, ...] = _SPLITS

    def __post_init__(self) -> None:
        self.runs: list[Run] = []
        self.directions = EveryDirection(self.space)

    def shorten_samples(self) -> None:
        """Split the samples of a directed graph further, until its steps are long enough to measure a drift."""
        trial = self._run(-1, (1, 2))
        fine, coarse = (self._step(rows) for rows in trial.rungs)
        if coarse > 1.05 * fine:
            extra = (_SHORTEST_DIRECTED_STEP / fine) ** (1 / np.log2(coarse / fine))
            extra = int(np.clip(extra, 1, min(_MOST_EXTRA_SPLITS, self.size / 600)))
            self.splits = _SPLITS if extra < 2 else tuple(extra * factor for factor in (1, 2, 3, 4))

    def extend(self, progress: Callable[[int, int], None], count: int = REPLICATES) -> None:
        for done in range(count):
            progress(done, count)
            self.runs.append(self._run(len(self.runs), self.splits))
        progress(count, count)

    def _run(self, index: int, splits: tuple[int, ...]) -> Run:
        chart = self.space.sample(self.size, np.random.default_rng((self.seed, self.space.dimension, index + 1)))
        slopes, rungs = Slopes(self.space, chart), []
        for parts in splits:
            found = [self._measure(sample) for sample in np.split(chart[: self.size // parts * parts], parts)]
            mass, steps, squares, weight = map(np.concatenate, zip(*found, strict=True))
            ambient = RowMoments(mass, steps, squares / (2 * self.space.dimension), weight)
            rungs.append(ambient.in_frame(slopes.frame[: len(mass)]))
        return Run(slopes, rungs)

    def _measure(self, chart: Array) -> tuple[Array, ...]:
        points = self.space.embed(chart)
        weights = finite_part(self.builder(points))
        return *row_moments(weights.dot, points), balancing_weights(weights, np.log(self.space.density(chart)))

    def _step(self, rows: RowMoments) -> float:
        """The typical step along one axis, over the manifold's length scale."""
        joined = rows.mass > 0
        return (
            float(np.sqrt(2 * np.abs(np.mean(rows.half_variance[joined] / rows.mass[joined])))) / self.space.length
            if joined.any()
            else 0.0
        )

    @property
    def steps(self) -> Array:
        return np.mean([[self._step(rows) for rows in run.rungs] for run in self.runs], axis=0)

    @property
    def shrinks(self) -> bool:
        """Whether neighbourhoods get smaller as n grows, as a limit needs."""
        return bool(np.all(np.diff(self.steps) > 0) and self.steps[-1] > 1.15 * self.steps[0])

    @property
    def ladder(self) -> Ladder:
        scales = self.steps / self.steps[0] if self.shrinks else np.array(self.splits) / self.splits[0]
        levels = (
            Level(parts, self.size // parts, 0, 0.0, float(scale))
            for parts, scale in zip(self.splits, scales, strict=True)
        )
        return Ladder(tuple(levels), "unknown", truncation=0.004)

    def power_law(self, exponents: dict[str, float]) -> Callable[[Slopes], Expected]:
        def expected(slopes: Slopes) -> Expected:
            log_p, slope = slopes(lambda chart: np.log(self.space.density(chart)))
            speed, degree = (np.exp(exponents[name] * (log_p - log_p.mean())) for name in ("speed", "degree"))
            return Expected(speed, degree, exponents["q"] * slope, exponents["degree"] * slope, np.ones(len(slope)))

        return expected

    def departures_from(self, expected: Callable[[Slopes], Expected], steepness: float) -> dict[Key, Estimate]:
        """Shapes only: a black box has no h to measure a constant in. `steepness` is the largest exponent in play."""
        observed: list[list[dict[Key, Array]]] = []
        controls: list[list[Array]] = []
        for run in self.runs:
            target, (values, gradients) = expected(run.slopes), self.directions.at(run.slopes)
            observed.append([])
            controls.append([])
            for parts, rows in zip(self.splits, run.rungs, strict=True):
                used, part, size = slice(len(rows.mass)), target.first(len(rows.mass)), self.size // parts
                # Scaled to the measurement, since rows with no edges are filled in with the expected speed.
                level = np.mean(rows.half_variance / (part.speed * part.degree)) / np.mean(rows.mass / part.degree)
                part = replace(part, speed=part.speed * abs(level))
                terms = summands({"L_u": rows}, part, values[:, used], gradients[:, used])
                observed[-1].append(departures(Sums(size, parts).add(terms), self.directions))
                controls[-1] += Sums(size, parts).add({"": [self.directions.controls(values[:, used])]}).means[""]
        keys = [key for key in observed[0][0] if key[1] != LEVEL]
        ladder = self.ladder
        found = {
            key: estimate(ladder, controlled([[rung[key] for rung in run] for run in observed], controls))
            for key in keys
        }
        if not self.shrinks:
            found = {key: self._unextrapolated(value, steepness) for key, value in found.items()}
        return {
            key: value._replace(bias=value.bias + self.false_drift * (key[0] == "q")) for key, value in found.items()
        }

    def _unextrapolated(self, found: Estimate, steepness: float) -> Estimate:
        """With no ladder to extrapolate along, the bias is bounded from the length of a step."""
        bias = 1.5 * (1 + steepness**2) * self.steps[0] ** 2 + abs(found.rungs[1] - found.rungs[0])
        return found._replace(value=found.rungs[0], noise=found.rung_noise[0], bias=bias)

    def local_exponents(self, expected: Callable[[Slopes], Expected]) -> tuple[Array, Array, Array]:
        """On the finest graphs: values of p, and by sample the departure of q's exponent and log(speed) near each."""
        logs = np.log(self.space.density(self.space.typical_points))
        centres, width = np.linspace(np.quantile(logs, 0.03), np.quantile(logs, 0.9), _CURVE_POINTS), np.ptp(logs) / 8
        shifts, speeds = [], []
        for run in self.runs:
            rows, target = run.rungs[0], expected(run.slopes)
            log_p, slope, rate, drift = (
                array[: len(rows.mass)]
                for array in (
                    *run.slopes(lambda chart: np.log(self.space.density(chart))),
                    target.speed * target.degree,
                    target.log_q_slope,
                )
            )
            windows = np.exp(-(((log_p - centres[:, None]) / width) ** 2))
            near = np.divide(*np.sum(drift_terms(rows, rate, drift, windows[..., None] * slope), -1))
            # The projection is on the windowed gradient. This rescales it to one on the gradient itself.
            squares = np.sum(slope**2, 1)
            shifts.append(near * (windows**2 @ squares) / (windows @ squares))
            ratio = rows.half_variance / np.where(rows.mass > 0, rows.mass, np.inf) / target.speed[: len(rate)]
            speeds.append(np.log(np.abs(windows @ ratio / windows.sum(1) / ratio.mean())))
        return np.exp(centres), np.array(shifts), np.array(speeds)
