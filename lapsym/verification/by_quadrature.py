"""Hold a prediction against the n = ∞ operator, extrapolated to h = 0."""

from dataclasses import dataclass

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.numeric.continuum import Continuum
from lapsym.numeric.space import ChartFunction, Space
from lapsym.verification.calculus import Jet, Slopes
from lapsym.verification.check import Check, Rung
from lapsym.verification.prediction import Prediction, Vector
from lapsym.verification.replicate import expected_at
from lapsym.verification.trial import Trial

SMOOTH_TOLERANCE, ROUGH_TOLERANCE = 1e-6, 1e-4
UNIFORM = "a uniform density cannot tell one power of p from another; use a --density such as 'exp(x1)'"
_HALVINGS = 5
_LAPLACIANS = ("L_rw f", "L_u f", "L_n f")


@dataclass(frozen=True)
class _Comparison:
    """Relative to the quantity's natural size."""

    error: float
    uncertainty: float
    ladder: tuple[Rung, ...]


@dataclass(frozen=True)
class _AtPoint:
    comparisons: dict[str, _Comparison]
    # log p, log(measured speed / predicted), and the power of p by which the measured q differs.
    misfit: tuple[float, float, float]


def check_by_quadrature(trial: Trial, prediction: Prediction) -> tuple[list[Check], str]:
    """The checks, and a sentence on what the measurements support where they disagree."""
    rough = bool(trial.weight.statistics) or trial.weight.may_have_kink or trial.weight.regularizer is not None
    tolerances = dict.fromkeys(
        ("drift", "diffusion", "degree", "q", *_LAPLACIANS), ROUGH_TOLERANCE if rough else SMOOTH_TOLERANCE
    )
    # L_n holds the degree, a statistic, and two derivatives of it.
    tolerances["L_n f"] = ROUGH_TOLERANCE

    def unsettled(point: _AtPoint) -> float:
        return max(point.comparisons[name].uncertainty / limit for name, limit in tolerances.items())

    # Whether a point is used depends on how well its own extrapolation settled, never on whether it agrees.
    points: list[_AtPoint] = []
    for candidates in _centres(trial, prediction):
        tried: list[_AtPoint] = []
        for centre in candidates:
            tried.append(_compare_at(trial, prediction, centre))
            if unsettled(tried[-1]) < 0.5:
                break
        points.append(min(tried, key=unsettled))
    checks = []
    for name, tolerance in tolerances.items():
        worst = max((point.comparisons[name] for point in points), key=lambda found: found.error)
        # Below a quarter of the tolerance, rounding in the prediction itself may show.
        margin = max(tolerance / 4, *(point.comparisons[name].uncertainty for point in points))
        blind = UNIFORM if name in ("q", "diffusion") and trial.space.contrast < 1e-2 else ""
        low, high = worst.error - margin, worst.error + margin
        checks.append(
            Check("quadrature", trial.dimension, name, 0, worst.error, low, high, tolerance, worst.ladder, blind)
        )
    return checks, _supported(points, trial)


def extrapolate(values: Array) -> tuple[Array, float]:
    """Richardson's table for halvings of h. Gives the entry that its neighbours agree with best, and by how much."""
    best, gap, column = values[-1], np.inf, values
    for order in range(1, len(values)):
        earlier, column = column, column[1:] + (column[1:] - column[:-1]) / (2**order - 1)
        for index in range(1, len(column)):
            distance = max(np.linalg.norm(column[index] - other) for other in (column[index - 1], earlier[index + 1]))
            if distance < gap:
                best, gap = column[index], float(distance)
    return best, float(gap)


def _centres(trial: Trial, prediction: Prediction) -> list[Array]:
    """Candidates among dense points, among sparse ones, and where a claim is farthest from the derived operator."""
    space, margin = trial.space, np.where(trial.space.periodic, 0, 0.08)
    shares = np.random.default_rng(0).uniform(margin, 1 - margin, (200, space.dimension))
    chart = space.box[:, 0] + np.diff(space.box)[:, 0] * shares
    by_density = chart[np.argsort(space.density(chart), kind="stable")]
    groups = [by_density[[175, 160, 145]], by_density[[35, 50, 65]]]
    if prediction.rival is not None:
        claimed, derived = (expected_at(trial, side, Slopes(space, chart)) for side in (prediction, prediction.rival))
        gaps = space.length * np.linalg.norm(claimed.log_q_slope - derived.log_q_slope, axis=1) + np.abs(
            np.log(claimed.speed / derived.speed)
        )
        groups += [chart[np.argsort(-gaps)[:3]]] if gaps.max() > 1e-5 else []
    return groups


def _test_function(space: Space, centre: Array) -> ChartFunction:
    origin = space.embed(centre)
    direction = np.cos(1 + 2.3 * np.arange(len(origin)))
    return lambda chart: np.exp((space.embed(chart) - origin) @ direction / space.length)


def _compare_at(trial: Trial, prediction: Prediction, centre: Array) -> _AtPoint:
    space, jet = trial.space, Jet(trial.space, centre)
    function = _test_function(space, centre)
    graph = Continuum(space, trial.weight, centre, trial.k)
    scales = graph.largest_h / 2.0 ** np.arange(_HALVINGS + 1)
    found = [graph.measure(h, function) for h in scales]

    def evaluated(formula: object) -> ChartFunction:
        return trial.evaluator(formula, prediction.constants)

    def vector(terms: Vector) -> Array:
        return sum((jet.value(evaluated(c)) * jet.gradient(evaluated(f)) for c, f in terms), np.zeros(space.dimension))

    degree_at = evaluated(prediction.degree)
    speed, degree, slope = jet.value(evaluated(prediction.speed)), jet.value(degree_at), vector(prediction.log_q_slope)
    plain, conjugated = (
        speed * (jet.laplacian(f) + slope @ jet.gradient(f))
        for f in (function, lambda chart: function(chart) * np.sqrt(degree / degree_at(chart)))
    )
    measured_speeds = np.array([np.trace(item.second_moment) / (2 * space.dimension) for item in found])
    drifts = np.array([item.first_moment for item in found])
    # Sizes come from the measurement, so that a wild claim cannot shrink its own error.
    steepness = max(1 / space.length, float(np.linalg.norm(drifts[-1]) / measured_speeds[-1]))
    size = measured_speeds[-1] * steepness / space.length
    laplacians = np.array([item.laplacians for item in found]).T
    table = {
        "drift": (drifts, vector(prediction.drift), measured_speeds[-1] * steepness),
        "diffusion": (
            [item.second_moment for item in found],
            jet.value(evaluated(prediction.diffusion)) * np.eye(space.dimension),
            2 * measured_speeds[-1],
        ),
        "degree": ([item.degree for item in found], degree, found[-1].degree),
        "q": (drifts / measured_speeds[:, None], slope, steepness),
        "L_rw f": (laplacians[0], plain, size),
        "L_u f": (laplacians[1], degree * plain, found[-1].degree * size),
        "L_n f": (laplacians[2], conjugated, size * steepness * space.length),
    }
    smooth = jet.is_smooth(lambda chart: np.log(degree_at(chart) * evaluated(prediction.speed)(chart)))
    comparisons = {}
    for name, (series, expected, natural) in table.items():
        limit, gap = extrapolate(np.array(series))
        ladder = tuple(
            Rung(h, float(np.linalg.norm(value - expected) / natural)) for h, value in zip(scales, series, strict=True)
        )
        error = float(np.linalg.norm(limit - expected) / natural)
        comparisons[name] = _Comparison(error, 5 * gap / natural if smooth and np.isfinite(error) else np.inf, ladder)
    density_slope = jet.gradient(lambda chart: np.log(space.density(chart)))
    shift = (extrapolate(table["q"][0])[0] - slope) @ density_slope / max(density_slope @ density_slope, 1e-20)
    ratio = abs(extrapolate(measured_speeds)[0] / speed)
    return _AtPoint(comparisons, (float(np.log(space.density(centre))), float(np.log(ratio)), float(shift)))


def _supported(points: list[_AtPoint], trial: Trial) -> str:
    (log_p, log_ratio, shift), (other_log_p, other_log_ratio, other_shift) = (point.misfit for point in points[:2])
    flat = trial.space.contrast < 1e-2
    power = 0.0 if flat else (log_ratio - other_log_ratio) / (log_p - other_log_p)
    parts = []
    if max(abs(log_ratio), abs(other_log_ratio)) > ROUGH_TOLERANCE:
        factor = f"{np.exp(log_ratio - power * log_p):.4g} p^{{{round(power, 3):zg}}}"
        factor = factor.removeprefix("1 ").removesuffix(" p^{0}").removesuffix("^{1}")
        parts.append(f"the speed is the predicted one times ${factor}$")
    if not flat and max(abs(shift), abs(other_shift)) > ROUGH_TOLERANCE:
        same = abs(shift - other_shift) < 1e-3
        powers = f"$p^{{{shift:.4g}}}$" + ("" if same else f" at one point and $p^{{{other_shift:.4g}}}$ at the other")
        parts.append(f"$q$ is the predicted one times {powers}")
    return " and ".join(parts).replace("-", "−")
