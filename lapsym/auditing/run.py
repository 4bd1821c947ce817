"""Audit a builder on one manifold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lapsym.auditing.builder import Builder
from lapsym.auditing.findings import inspect_matrix
from lapsym.auditing.measure import Survey
from lapsym.numeric.compile import Array
from lapsym.spec.errors import InputError
from lapsym.verification.by_sampling import REPLICATES, is_open, predicted_exponents, quantity_name
from lapsym.verification.check import Check
from lapsym.verification.expected import expected_at
from lapsym.verification.intervals import Estimate, as_check
from lapsym.verification.prediction import Prediction
from lapsym.verification.trial import Trial
from lapsym.verification.weak_forms import Key
from lapsym.verification.workers import Progress

_FIELDS = ("q", "speed", "degree")


@dataclass(frozen=True)
class Measured:
    trial: Trial
    samples: int
    size: int
    # For q, the speed and the degree. Their `predicted` is only the first guess that the estimate started from.
    exponents: dict[str, Check]
    findings: dict[str, str]
    # Against the construction or the claim, if there is one.
    checks: list[Check]
    # Values of p, and near each by sample: the exponent of q, and log(speed) against its power law.
    curve: tuple[Array, Array, Array]


class _Fit(NamedTuple):
    exponents: dict[str, float]
    # Each shape against the power law that the last pass started from, and against the claim.
    shapes: dict[Key, Check]
    checks: list[Check]
    # The larger for the exponents of q and the speed.
    noise: float
    bias: float


def audit_on(
    builder: Builder, trial: Trial, claim: Prediction | None, claimed: tuple[str, ...],
    size: int, seed: int, tolerance: float, budget: float, progress: Progress | None,
) -> Measured:  # fmt: skip
    space, dimension = trial.space, trial.dimension
    if space.boundaries:
        raise InputError("an audit needs a manifold without boundary.")
    if space.contrast < 1e-2:
        raise InputError("exponents of p cannot be measured under a uniform density. Use one such as 'exp(x1)'.")
    points = space.embed(space.sample(size, np.random.default_rng((seed, dimension))))
    findings, false_drift = inspect_matrix(builder, points)
    survey = Survey(builder, space, size, seed, false_drift)
    if "asymmetric" in findings:
        survey.shorten_samples()
    while True:
        label = f"m = {dimension}, n = {survey.size:,}"
        survey.extend(partial(progress or (lambda *_: None), label), max(len(survey.runs), REPLICATES))
        fit = _fit(survey, trial, claim, claimed, tolerance)
        settled = fit.noise + fit.bias < 0.8 * tolerance and not (fit.checks and is_open(fit.checks))
        if settled or false_drift > tolerance or survey.size * len(survey.runs) >= 4 * REPLICATES * size * budget:
            break
        if fit.bias > fit.noise and survey.shrinks and builder.returns_sparse:
            # More samples of this size would not help. A dense matrix could not be afforded at the next.
            survey = replace(survey, size=4 * survey.size)
    findings |= _surprises(survey, fit.shapes, tolerance)
    densities, shifts, speeds = survey.local_exponents(survey.power_law(fit.exponents))
    by_name, curve = {name: fit.shapes[name, "p"] for name in _FIELDS}, (densities, fit.exponents["q"] + shifts, speeds)
    return Measured(trial, len(survey.runs), survey.size, by_name, findings, fit.checks, curve)


def _fit(survey: Survey, trial: Trial, claim: Prediction | None, claimed: tuple[str, ...], tolerance: float) -> _Fit:
    def check(key: Key, found: Estimate, exponents: dict[str, float]) -> Check:
        predicted, allowed = (exponents[key[0]], tolerance) if key[1] == "p" else (0.0, 4 * tolerance)
        return as_check(found, survey.ladder, trial.dimension, quantity_name(key), predicted, allowed, ratio=False)

    # The test functions are best when matched to the graph, so the exponents are found in two passes.
    exponents, checks = dict.fromkeys(_FIELDS, 0.0), []
    for _ in range(2):
        guess, steepness = exponents, max(map(abs, exponents.values()))
        found = survey.departures_from(survey.power_law(guess), steepness)
        exponents = {name: float(np.clip(guess[name] + found[name, "p"].value, -30, 30)) for name in _FIELDS}
    if claim is not None:
        against = survey.departures_from(partial(expected_at, trial, claim), steepness)
        predicted = predicted_exponents(trial, claim)
        checks = [check(key, value, predicted) for key, value in against.items() if key[0] in claimed]
    shapes = {key: check(key, value, guess) for key, value in found.items()}
    q, speed = found["q", "p"], found["speed", "p"]
    return _Fit(exponents, shapes, checks, max(q.noise, speed.noise), max(q.bias, speed.bias))


def _surprises(survey: Survey, shapes: dict[Key, Check], tolerance: float) -> dict[str, str]:
    findings = {}
    if not survey.shrinks:
        small, large = (survey.size // survey.splits[rung] for rung in (-1, 0))
        findings["not shrinking"] = (
            f"Neighbourhoods do not shrink as n grows: a step spans {survey.steps[0]:.1%} of the density's length "
            f"scale at n = {large:,}, and {survey.steps[-1]:.1%} at n = {small:,}. "
            "The exponents are those at this radius, and their intervals allow for its bias."
        )
    if misfits := [
        f"{name} along {along}"
        for (name, along), check in shapes.items()
        if along != "p" and name != "degree" and check.excludes_prediction and abs(check.estimate) > 2 * tolerance
    ]:
        findings["no power law"] = (
            f"A power of p does not fit: it misses {', '.join(misfits)}. "
            "The exponent is an average; the plot shows the curve."
        )
    return findings
