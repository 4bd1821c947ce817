"""One independent sample, taken along the whole ladder. This is the unit of work that a worker gets."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np

from lapsym.numeric.cloud import Cloud
from lapsym.numeric.compile import Array
from lapsym.numeric.cores import available_cores
from lapsym.numeric.graph import row_moments
from lapsym.numeric.sample import Sample
from lapsym.verification.calculus import Slopes
from lapsym.verification.expected import Expected, expected_at, on_rung
from lapsym.verification.ladder import Ladder, Level
from lapsym.verification.prediction import Prediction
from lapsym.verification.trial import Trial
from lapsym.verification.weak_forms import Key, RowMoments, Sums, departures, directions_on, summands

# Frames, gradients and predictions take more memory than the graph, so they are held for this many points at once.
_POINTS_AT_ONCE = 200_000
# Samples larger than this take turns within a process, each with all the cores, so that one is in memory at a time.
_LARGE = 1_000_000
_TURN = Lock()


@dataclass(frozen=True)
class Replicate:
    """For each rung, arrays whose column 0 is from all the points and whose others are from each part."""

    controls: list[Array]
    # By prediction, then by rung.
    departures: list[list[dict[Key, Array]]]


def run_replicate(trial: Trial, predictions: Sequence[Prediction], ladder: Ladder, seed: Sequence[int]) -> Replicate:
    size = max(level.size * level.parts for level in ladder.levels)
    with _TURN if size > _LARGE else nullcontext():
        return _along_ladder(trial, predictions, ladder, trial.space.sample(size, np.random.default_rng(seed)))


def _along_ladder(trial: Trial, predictions: Sequence[Prediction], ladder: Ladder, chart: Array) -> Replicate:
    directions, found = directions_on(trial.space), Replicate([], [[] for _ in predictions])

    @lru_cache(maxsize=2)
    def geometry(start: int) -> tuple[Slopes, Array, Array, dict[str, Array], list[Expected]]:
        slopes = Slopes(trial.space, chart[start : start + _POINTS_AT_ONCE])
        curvatures = {} if trial.weight.regularizer is None else trial.space.curvatures(slopes.chart[0])
        limits = [expected_at(trial, prediction, slopes) for prediction in predictions]
        return slopes, *directions.at(slopes), curvatures, limits

    for level in ladder.levels:
        controls, sums = Sums(level.size, level.parts), [Sums(level.size, level.parts) for _ in predictions]
        for start, count, ambient in _laplacians(trial, level, ladder.cutoff, chart):
            slopes, values, gradients, curvatures, limits = geometry(start)
            matrices = {name: rows.in_frame(slopes.frame[:count]) for name, rows in ambient.items()}
            controls.add({"": [directions.controls(values[:, :count])]})
            for total, limit, prediction in zip(sums, limits, predictions, strict=True):
                expected = on_rung(trial, prediction, slopes, curvatures, limit, level).first(count)
                total.add(summands(matrices, expected, values[:, :count], gradients[:, :count]))
        found.controls.extend(controls.means[""])
        for rungs, total in zip(found.departures, sums, strict=True):
            rungs.append(departures(total, directions))
    return found


def sample_on(trial: Trial, level: Level, cutoff: float, chart: Array, parts: int) -> Sample:
    """Graphs are built from the points and the specification alone."""
    chart = chart[: level.size * parts]
    cloud = Cloud(trial.space.embed(chart), parts, available_cores() if len(chart) > _LARGE else 1)
    fields = trial.space.fields(chart) if trial.weight.fields else {}
    known = {name: fields[name][cloud.order] for name in trial.weight.fields}
    return Sample(cloud, level.h, level.k, trial.dimension, known, cutoff, np.float32)


def _laplacians(
    trial: Trial, level: Level, cutoff: float, chart: Array
) -> Iterator[tuple[int, int, dict[str, RowMoments]]]:
    """For runs of consecutive points: the first, their number, and the moments of their rows in ambient space."""
    sample = sample_on(trial, level, cutoff, chart, level.parts)
    cloud, weights = sample.cloud, sample.graph(trial.weight).scaled(1 / sample.unit, 1)
    found = {"L_u": _packed(*row_moments(weights.apply, cloud.points))}
    if not trial.k_is_fixed:
        degrees = found["L_u"][0]
        weights = weights.scaled(*[np.sqrt(np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0))] * 2)
        found["L_n"] = _packed(*row_moments(weights.apply, cloud.points))
    back, rates = np.argsort(cloud.order), sample.at_points(trial.weight.rate) / level.h**2
    for start in range(0, len(back), _POINTS_AT_ONCE):
        rows = back[start : start + _POINTS_AT_ONCE]
        moments = {}
        for name, (mass, packed, unit) in found.items():
            sums = packed[rows] * (unit * rates[rows, None])
            moments[name] = RowMoments(mass[rows], sums[:, 1:], sums[:, 0] / (2 * trial.dimension))
        yield start, len(rows), moments


def _packed(mass: Array, steps: Array, squares: Array) -> tuple[Array, Array, float]:
    """The mass; the other moments in single precision, as they wait in memory through the next pass; and their unit."""
    unit, packed = float(np.abs(squares).max()) or 1.0, np.empty((len(mass), 1 + steps.shape[1]), np.float32)
    np.divide(squares, unit, out=packed[:, 0], casting="same_kind")
    np.divide(steps, unit, out=packed[:, 1:], casting="same_kind")
    return mass.copy(), packed, unit
