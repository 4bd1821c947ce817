"""One independent sample, taken along the whole ladder. This is the unit of work that a worker gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lapsym.numeric.cloud import Cloud
from lapsym.numeric.compile import Array
from lapsym.numeric.graph import BlockMatrix, row_moments
from lapsym.numeric.sample import Sample, ball_volume
from lapsym.numeric.space import Space
from lapsym.spec.errors import InputError
from lapsym.spec.symbols import k
from lapsym.verification.calculus import Slopes
from lapsym.verification.ladder import Ladder, Level
from lapsym.verification.prediction import Prediction
from lapsym.verification.trial import Trial
from lapsym.verification.weak_forms import Directions, RowMoments, drift_departure, level_and_shape, pooled

# A quantity's name, and the direction of its departure.
Key = tuple[str, str]
# In place of a direction: the constant factor.
LEVEL = ""


@dataclass(frozen=True)
class Replicate:
    """For each rung, arrays whose column 0 is from all the points and whose others are from each part."""

    controls: list[Array]
    # By prediction, then by rung.
    departures: list[list[dict[Key, Array]]]


@dataclass(frozen=True)
class Expected:
    speed: Array
    degree: Array
    log_q_slope: Array
    log_degree_slope: Array
    # How much each point counts: less near a boundary.
    window: Array


@lru_cache(maxsize=16)
def directions_on(space: Space) -> Directions:
    return Directions(space)


def expected_at(trial: Trial, prediction: Prediction, slopes: Slopes, neighbours: float | None = None) -> Expected:
    evaluator = partial(trial.evaluator, constants=prediction.constants, neighbours=neighbours)

    chart, (degree, degree_slope) = slopes.chart[0], slopes(evaluator(prediction.degree))
    slope, speed = np.zeros_like(degree_slope), evaluator(prediction.speed)(chart)
    for coefficient, function in prediction.log_q_slope:
        slope += evaluator(coefficient)(chart)[:, None] * slopes(evaluator(function))[1]
    if not (np.isfinite(slope).all() and np.all(np.isfinite(speed * degree) & (speed > 0) & (degree > 0))):
        raise InputError("q, the speed and the degree must be positive and finite all over this manifold.")
    return Expected(speed, degree, slope, degree_slope / degree[:, None], trial.space.interior_window(chart))


def run_replicate(trial: Trial, predictions: Sequence[Prediction], ladder: Ladder, seed: Sequence[int]) -> Replicate:
    space, directions = trial.space, directions_on(trial.space)
    chart = space.sample(max(level.size * level.parts for level in ladder.levels), np.random.default_rng(seed))
    slopes, points, fields = Slopes(space, chart), space.embed(chart), space.fields(chart)
    values, gradients = directions.at(slopes)
    expected = [expected_at(trial, prediction, slopes) for prediction in predictions]
    curvatures = {} if trial.weight.regularizer is None else space.curvatures(chart)
    found = Replicate([], [[] for _ in predictions])
    for level in ladder.levels:
        used = slice(level.size * level.parts)
        matrices = measure_laplacians(trial, level, ladder.cutoff, points[used], fields, slopes.frame[used])
        found.controls.append(pooled(directions.controls(values[:, used]), level.parts))
        for rungs, target, prediction in zip(found.departures, expected, predictions, strict=True):
            if prediction.degree.has(k) and not trial.k_is_fixed:
                target = expected_at(
                    trial, prediction, slopes, level.size * ball_volume(trial.dimension) * level.h**trial.dimension
                )
            if prediction.curvature_factor is not None:
                target = _at_finite_h(trial, prediction, target, slopes, curvatures | {"h": level.h})
            part = Expected(*(array[used] for array in vars(target).values()))
            rungs.append(departures(matrices, part, values[:, used], gradients[:, used], directions, level.parts))
    return found


def _at_finite_h(
    trial: Trial, prediction: Prediction, target: Expected, slopes: Slopes, extra: dict[str, Any]
) -> Expected:
    """LLE reaches its limit too slowly for any sample, so the derived terms that fade with h are kept."""
    chart, slope = slopes.chart[0], target.log_q_slope
    for coefficient, function in prediction.fading_slope:
        slope = slope + trial.evaluator(coefficient, extra=extra)(chart)[:, None] * slopes(trial.evaluator(function))[1]
    return replace(
        target, speed=target.speed * trial.evaluator(prediction.curvature_factor, extra=extra)(chart), log_q_slope=slope
    )


def sample_on(trial: Trial, level: Level, cutoff: float, points: Array, fields: dict[str, Array], parts: int) -> Sample:
    """Graphs are built from the points and the specification alone."""
    cloud = Cloud(points, parts)
    known = {name: values[cloud.order] for name, values in fields.items()}
    return Sample(cloud, level.h, level.k, trial.dimension, known, cutoff, np.float32)


def measure_laplacians(
    trial: Trial, level: Level, cutoff: float, points: Array, fields: dict[str, Array], frame: Array
) -> dict[str, RowMoments]:
    sample = sample_on(trial, level, cutoff, points, fields, level.parts)
    cloud = sample.cloud
    weights = sample.graph(trial.weight).scaled(1 / sample.unit, 1)
    back = np.argsort(cloud.order)
    rate = sample.at_points(trial.weight.rate)[back] / level.h**2

    def moments(matrix: BlockMatrix) -> RowMoments:
        mass, steps, squares = (array[back] for array in row_moments(matrix, cloud.points))
        first = np.einsum("nd,ndm->nm", steps, frame) * rate[:, None]
        return RowMoments(mass, first, squares * rate / (2 * trial.dimension))

    plain = moments(weights)
    inverse = np.divide(1, plain.mass, out=np.zeros_like(plain.mass), where=plain.mass > 0)
    found = {"L_u": plain}
    if not trial.k_is_fixed:
        root = np.sqrt(inverse)[cloud.order]
        found["L_n"] = moments(weights.scaled(root, root))
    return found


def departures(
    matrices: dict[str, RowMoments],
    expected: Expected,
    values: Array,
    gradients: Array,
    directions: Directions,
    parts: int,
) -> dict[Key, Array]:
    """L_rw is tested against its own invariant measure D, which makes its drift the same sum as that of L_u.

    L_u has the rate degree · speed. The factors degree^(−1/2) in L_n take the degree out of its drift.
    """
    plain = matrices["L_u"]
    found: dict[Key, Array] = {}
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
    with np.errstate(all="ignore"):
        for name, ratio in ratios.items():
            fitted = level_and_shape(ratio, values, directions, parts, expected.window)
            along = [LEVEL, *directions.names] if name in ("speed", "degree") else [LEVEL]
            found |= {(name, direction): fitted[index] for index, direction in enumerate(along)}
        for name, (rows, rate, slope) in drifts.items():
            fitted = drift_departure(rows, rate / expected.window, slope, gradients, parts)
            along = directions.names if name == "q" else directions.names[:1]
            found |= {(name, direction): fitted[index] for index, direction in enumerate(along)}
    return found
