"""What a prediction says at the points of a sample."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.sample import ball_volume
from lapsym.spec.errors import InputError
from lapsym.spec.symbols import k
from lapsym.verification.calculus import Slopes
from lapsym.verification.ladder import Level
from lapsym.verification.prediction import Prediction
from lapsym.verification.trial import Trial


@dataclass(frozen=True)
class Expected:
    speed: Array
    degree: Array
    log_q_slope: Array
    log_degree_slope: Array
    # How much each point counts: less near a boundary.
    window: Array

    def first(self, count: int) -> "Expected":
        return Expected(*(array[:count] for array in vars(self).values()))


def expected_at(trial: Trial, prediction: Prediction, slopes: Slopes, neighbours: float | None = None) -> Expected:
    evaluator = partial(trial.evaluator, constants=prediction.constants, neighbours=neighbours)

    chart, (degree, degree_slope) = slopes.chart[0], slopes(evaluator(prediction.degree))
    slope, speed = np.zeros_like(degree_slope), evaluator(prediction.speed)(chart)
    for coefficient, function in prediction.log_q_slope:
        slope += evaluator(coefficient)(chart)[:, None] * slopes(evaluator(function))[1]
    if not (np.isfinite(slope).all() and np.all(np.isfinite(speed * degree) & (speed > 0) & (degree > 0))):
        raise InputError("q, the speed and the degree must be positive and finite all over this manifold.")
    return Expected(speed, degree, slope, degree_slope / degree[:, None], trial.space.interior_window(chart))


def on_rung(
    trial: Trial, prediction: Prediction, slopes: Slopes, curvatures: dict[str, Array], limit: Expected, level: Level
) -> Expected:
    """The limit, with the derived terms that depend on this rung's k or h."""
    if prediction.degree.has(k) and not trial.k_is_fixed:
        neighbours = level.size * ball_volume(trial.dimension) * level.h**trial.dimension
        limit = expected_at(trial, prediction, slopes, neighbours)
    if prediction.curvature_factor is None:
        return limit
    # LLE reaches its limit too slowly for any sample, so the terms that fade with h are kept.
    chart, slope = slopes.chart[0], limit.log_q_slope
    evaluator = partial(trial.evaluator, extra={**curvatures, "h": level.h})
    for coefficient, function in prediction.fading_slope:
        slope = slope + evaluator(coefficient)(chart)[:, None] * slopes(trial.evaluator(function))[1]
    return replace(limit, speed=limit.speed * evaluator(prediction.curvature_factor)(chart), log_q_slope=slope)
