"""Audit a builder on one manifold."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lapsym.auditing.builder import Builder
from lapsym.auditing.findings import inspect_matrix
from lapsym.auditing.measure import Survey
from lapsym.numeric.compile import Array
from lapsym.spec.errors import InputError
from lapsym.verification.by_sampling import REPLICATES, is_open, predicted_exponents, quantity_name
from lapsym.verification.check import Check
from lapsym.verification.intervals import Estimate, as_check
from lapsym.verification.prediction import Prediction
from lapsym.verification.replicate import Key, expected_at
from lapsym.verification.trial import Trial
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


def audit_on(
    builder: Builder, trial: Trial, claim: Prediction | None, claimed: tuple[str, ...],
    size: int, seed: int, tolerance: float, budget: float, progress: Progress | None,
) -> Measured:  # fmt: skip
    space, dimension = trial.space, trial.dimension
    if space.boundaries:
        raise InputError("an audit needs a manifold without boundary.")
    if space.contrast < 1e-2:
        raise InputError("exponents of p cannot be measured under a uniform density. Use one such as 'exp(x1)'.")
    findings = inspect_matrix(builder, space.embed(space.sample(size, np.random.default_rng((seed, dimension)))))
    survey = Survey(builder, space, size, seed)
    if "asymmetric" in findings:
        survey.shorten_samples()

    def checks_of(found: dict[Key, Estimate], exponents: dict[str, float], names: tuple[str, ...]) -> dict[Key, Check]:
        return {
            key: as_check(
                value,
                survey.ladder,
                dimension,
                quantity_name(key),
                exponents[key[0]] * (key[1] == "p"),
                tolerance * (1 if key[1] == "p" else 4),
                False,
            )
            for key, value in found.items()
            if key[0] in names
        }

    while True:
        survey.extend(
            partial(progress or (lambda *_: None), f"m = {dimension}, n = {survey.size:,}"),
            max(len(survey.runs), REPLICATES),
        )
        # The test functions are best when matched to the graph, so the exponents are found in two passes.
        exponents = dict.fromkeys(_FIELDS, 0.0)
        for _ in range(2):
            guess, steepness = exponents, max(map(abs, exponents.values()))
            found = survey.departures_from(survey.power_law(guess), steepness)
            exponents = {name: float(np.clip(guess[name] + found[name, "p"].value, -30, 30)) for name in _FIELDS}
        fitted, checks = checks_of(found, guess, _FIELDS), []
        if claim is not None:
            against = survey.departures_from(partial(expected_at, trial, claim), steepness)
            checks = list(checks_of(against, predicted_exponents(trial, claim), claimed).values())
        noise, bias = (max(getattr(found[name, "p"], part) for name in ("q", "speed")) for part in ("noise", "bias"))
        settled = noise + bias < 0.8 * tolerance and not (checks and is_open(checks))
        if settled or survey.size * len(survey.runs) >= 4 * REPLICATES * size * budget:
            break
        if bias > noise and survey.shrinks and builder.returns_sparse:
            # More samples of this size would not help. A dense matrix could not be afforded at the next.
            survey = Survey(builder, space, 4 * survey.size, seed, survey.splits)
    if not survey.shrinks:
        findings["not shrinking"] = (
            f"Neighbourhoods do not shrink as n grows: a step spans {survey.steps[0]:.1%} "
            "of the density's length scale at "
            f"n = {size // survey.splits[0]:,}, and {survey.steps[-1]:.1%} at n = {size // survey.splits[-1]:,}. "
            "The exponents are those at this radius, and their intervals allow for its bias."
        )
    if curved := [
        name
        for (name, along), check in fitted.items()
        if along != "p" and name != "degree" and check.excludes_prediction and abs(check.estimate) > 2 * tolerance
    ]:
        findings["no power law"] = (
            f"A power of p does not fit {' or '.join(curved)}. The exponent is an average; the plot shows the curve."
        )
    densities, shifts, speeds = survey.local_exponents(survey.power_law(exponents))
    by_name = {name: fitted[name, "p"] for name in _FIELDS}
    return Measured(
        trial, len(survey.runs), survey.size, by_name, findings, checks, (densities, exponents["q"] + shifts, speeds)
    )
