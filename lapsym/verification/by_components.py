"""Check an anisotropic limit entry by entry, inside a flat box."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from lapsym.numeric.compile import Array
from lapsym.numeric.metric import Metric
from lapsym.numeric.rays import integrate, profile
from lapsym.spec.symbols import partial as derivative
from lapsym.symbolic.limit import Findings
from lapsym.verification.by_quadrature import SMOOTH_TOLERANCE, extrapolate
from lapsym.verification.by_sampling import STAGES, Runner, Sampled, is_open, seeds_for, stages
from lapsym.verification.check import Check, Rung
from lapsym.verification.intervals import as_check, estimate
from lapsym.verification.ladder import Ladder, footprint, plan
from lapsym.verification.replicate import sample_on
from lapsym.verification.trial import Trial

BOXES = {1: "interval", 2: "u, v; u = 0, 1; v = 0, 1", 3: "u, v, w; u = 0, 1; v = 0, 1; w = 0, 1"}
_STEP = 1e-5


def _pairs(dimension: int) -> list[tuple[int, int]]:
    return list(combinations_with_replacement(range(dimension), 2))


def _names(dimension: int) -> list[str]:
    return [
        "degree",
        *(f"drift {axis + 1}" for axis in range(dimension)),
        *(f"diffusion {i + 1},{j + 1}" for i, j in _pairs(dimension)),
    ]


def _expected(trial: Trial, formulas: tuple[sp.Expr, ...], chart: Array) -> tuple[Array, Array]:
    """The predicted quantities by row, and the size that each is measured against."""
    nodes = sorted(sp.Tuple(*formulas).atoms(derivative), key=str)
    symbols, values = {node: sp.Symbol(f"derivative {index}") for index, node in enumerate(nodes)}, {}
    for node, symbol in symbols.items():
        function, step = trial.evaluator(node.args[0]), _STEP * np.eye(trial.dimension)[int(node.args[1]) - 1]
        values[symbol.name] = (function(chart + step) - function(chart - step)) / (2 * _STEP)
    found = np.array([trial.evaluator(formula.xreplace(symbols), extra=values)(chart) for formula in formulas])
    spread = np.mean(
        [row for row, (i, j) in zip(found[1 + trial.dimension :], _pairs(trial.dimension), strict=True) if i == j],
        axis=0,
    )
    return found, np.array(
        [found[0], *[spread / trial.space.length] * trial.dimension, *[spread] * len(_pairs(trial.dimension))]
    )


def formulas_of(findings: Findings) -> tuple[sp.Expr, ...]:
    operator = findings.operator
    entries = [*operator.drift, *(operator.diffusion[pair] for pair in _pairs(len(operator.drift)))]
    return findings.degree, *(operator.constant * entry for entry in entries)


def check_components_by_quadrature(trial: Trial, formulas: tuple[sp.Expr, ...]) -> list[Check]:
    space, weight = trial.space, trial.weight
    centre = np.array([[0.43, 0.56, 0.48][: trial.dimension]])
    fields = space.fields(centre)
    edges = profile(weight.expression, {name: float(value[0]) for name, value in fields.items()}, trial.dimension).edges
    scales, series = 0.1 / edges[-1] / 2.0 ** np.arange(6), []
    for h in scales:
        rows = integrate(
            space, weight.expression, centre, fields, space.fields, h, edges, metric=Metric(weight.parts["metric"], h)
        )
        masses, steps = rows.masses[0] / rows.masses.sum(), rows.steps[0]
        series.append(
            [
                rows.masses.sum(),
                *(masses @ steps / h),
                *(masses @ (steps[:, i] * steps[:, j]) for i, j in _pairs(trial.dimension)),
            ]
        )
    expected, sizes = _expected(trial, formulas, centre)
    checks = []
    for name, errors in zip(_names(trial.dimension), (np.transpose(series) - expected) / sizes, strict=True):
        limit, gap = extrapolate(errors)
        error, margin = abs(float(limit)), max(5 * gap, SMOOTH_TOLERANCE / 4)
        ladder = tuple(Rung(h, abs(value)) for h, value in zip(scales, errors, strict=True))
        checks.append(
            Check(
                "quadrature", trial.dimension, name, 0, error, error - margin, error + margin, SMOOTH_TOLERANCE, ladder
            )
        )
    return checks


def check_components_by_sampling(
    trial: Trial, formulas: tuple[sp.Expr, ...], seed: int, tolerance: float, budget: float, run: Runner
) -> Sampled:
    """Each estimate is a mean departure over the natural size of its quantity."""
    row = footprint(trial, tolerance / 25)
    stretch = float(
        np.linalg.norm(
            Metric(trial.weight.parts["metric"], 0).axes(
                trial.space.fields(trial.space.typical_points), trial.dimension
            ),
            axis=1,
        )
        .max(1)
        .mean()
    )
    row = replace(
        row,
        spread=row.spread * stretch,
        effective=row.effective * stretch**trial.dimension,
        reached=tuple(share * (1.4 * stretch) ** trial.dimension for share in row.reached),
    )
    for stage, work in enumerate(stages(trial, budget)):
        ladder = plan(trial, row, work, tolerance / 25)
        label = f"m = {trial.dimension}, n = {ladder.levels[0].size:,}"
        found = np.array(run(partial(_departures, trial, formulas, ladder), seeds_for(seed, trial, stage), label))
        checks = [
            as_check(
                estimate(ladder, found[:, :, index]),
                ladder,
                trial.dimension,
                f"{name}: departure",
                0,
                2 * tolerance,
                ratio=False,
            )
            for index, name in enumerate(_names(trial.dimension))
        ]
        if not is_open(checks):
            break
    return Sampled(checks, ladder, work / STAGES[-1])


def _departures(trial: Trial, formulas: tuple[sp.Expr, ...], ladder: Ladder, seed: Sequence[int]) -> Array:
    points = trial.space.sample(ladder.levels[0].size, np.random.default_rng(seed))
    (expected, sizes), window, found = _expected(trial, formulas, points), trial.space.interior_window(points), []
    first, second = np.transpose(_pairs(trial.dimension))
    for level in ladder.levels:
        sample = sample_on(trial, level, ladder.cutoff, points, level.parts)
        order, here = sample.cloud.order, sample.cloud.points
        powers = np.column_stack([np.ones(len(here)), here, here[:, first] * here[:, second]])
        sums = sample.graph(trial.weight).apply(powers) / sample.unit
        mass, linear, square = np.split(sums, [1, 1 + trial.dimension], axis=1)
        steps = linear - mass * here
        square -= steps[:, first] * here[:, second] + linear[:, second] * here[:, first]
        # Sums over the row, not means, so that the noise of each edge cancels between its two ends.
        residuals = np.hstack([steps, square]).T / level.h**2 - mass.T * expected[1:, order]
        relative = np.vstack([mass.T - expected[:1, order], residuals / sizes[1:, order]]) / expected[0, order]
        found.append(relative @ window[order] / window[order].sum())
    return np.array(found)
