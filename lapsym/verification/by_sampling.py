"""Hold predictions against graphs on random points, spending more only while a verdict is open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lapsym.numeric.compile import Array
from lapsym.verification.by_quadrature import UNIFORM
from lapsym.verification.calculus import Slopes
from lapsym.verification.check import INCONCLUSIVE, Check, overall
from lapsym.verification.expected import expected_at
from lapsym.verification.intervals import as_check, controlled, estimate
from lapsym.verification.ladder import Ladder, footprint, plan
from lapsym.verification.prediction import Prediction
from lapsym.verification.replicate import Replicate, run_replicate
from lapsym.verification.trial import Trial
from lapsym.verification.weak_forms import LEVEL, Key, directions_on

REPLICATES = 10
# The work of one replicate in each stage, counted in edges, at a budget of 1.
STAGES = (1.3e7, 4e7, 1.2e8)
MAX_BUDGET = 1000
MAX_SIZE = 30_000_000
_ORDER = ("q", "speed", "degree", "L_u", "L_n")

# Runs a job for each seed, under a label for the progress display.
Runner = Callable[[Callable[[Sequence[int]], Any], list[Sequence[int]], str], list[Any]]


@dataclass(frozen=True)
class Sampled:
    checks: list[Check]
    ladder: Ladder
    # The work of one replicate, over that of the last stage at a budget of 1.
    budget: float


def check_by_sampling(
    trial: Trial, predictions: Sequence[Prediction], seed: int, tolerance: float, budget: float, run: Runner
) -> list[Sampled]:
    """Each prediction gets the outcome that it would get alone. They only share the cost of the graphs."""
    row, truncation = footprint(trial, tolerance / 25), tolerance / 25
    outcomes: dict[int, Sampled] = {}
    pending = list(range(len(predictions)))
    for stage, work in enumerate(stages(trial, budget)):
        ladder = plan(trial, row, work, truncation)
        job = partial(run_replicate, trial, [predictions[index] for index in pending], ladder)
        label = f"m = {trial.dimension}, n = {ladder.levels[0].size:,}"
        replicates = run(job, seeds_for(seed, trial, stage), label)
        for position, index in enumerate(pending):
            checks = _checks(trial, predictions[index], ladder, replicates, position, tolerance)
            outcomes[index] = Sampled(checks, ladder, work / STAGES[-1])
        pending = [index for index in pending if is_open(outcomes[index].checks)]
        if not pending:
            break
    return [outcomes[index] for index in range(len(predictions))]


def seeds_for(seed: int, trial: Trial, stage: int) -> list[Sequence[int]]:
    return [(seed, trial.dimension, stage, index) for index in range(REPLICATES)]


def stages(trial: Trial, budget: float) -> list[float]:
    ceiling = budget * STAGES[-1]
    if trial.size:
        return [ceiling]
    ramp = [*STAGES, *(STAGES[-1] * 4.0 ** np.arange(1, 12))]
    return [work for work in ramp if work < ceiling / 1.5] + [ceiling]


def is_open(checks: list[Check]) -> bool:
    return overall(checks) == INCONCLUSIVE and not any(check.blind for check in checks)


def quantity_name(key: Key) -> str:
    name, direction = key
    return f"{name}: " + {LEVEL: "constant", "p": "exponent of p"}.get(direction, f"shape along {direction}")


def _checks(
    trial: Trial, prediction: Prediction, ladder: Ladder, replicates: list[Replicate], position: int, tolerance: float
) -> list[Check]:
    exponents, checks = predicted_exponents(trial, prediction), []
    for key in sorted(replicates[0].departures[position][0], key=lambda key: (_ORDER.index(key[0]), key[1] == LEVEL)):
        name, direction = key
        if direction == LEVEL and trial.k_is_fixed:
            continue
        observed = [[rung[key] for rung in replicate.departures[position]] for replicate in replicates]
        found = estimate(ladder, controlled(observed, [replicate.controls for replicate in replicates]))
        predicted = 1.0 if direction == LEVEL else exponents[name] if direction == "p" else 0.0
        allowed = tolerance * {"p": 1, LEVEL: 2}.get(direction, 4)
        check = as_check(found, ladder, trial.dimension, quantity_name(key), predicted, allowed, direction == LEVEL)
        checks.append(replace(check, blind=UNIFORM) if direction == "p" and trial.space.contrast < 1e-2 else check)
    return checks


def predicted_exponents(trial: Trial, prediction: Prediction) -> dict[str, float]:
    """The power of p in each prediction, or its average where the prediction is no power of p."""
    slopes = Slopes(trial.space, trial.space.typical_points)
    expected, along = expected_at(trial, prediction, slopes), directions_on(trial.space).at(slopes)[1][0]
    speed, speed_slope = slopes(trial.evaluator(prediction.speed, prediction.constants))

    def projected(slope: Array) -> float:
        return round(float(np.sum(slope * along) / np.sum(along**2)), 4) + 0.0

    return {
        "q": projected(expected.log_q_slope),
        "speed": projected(speed_slope / speed[:, None]),
        "degree": projected(expected.log_degree_slope),
        "L_n": projected(expected.log_q_slope - expected.log_degree_slope),
    }
