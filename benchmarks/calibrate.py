"""Measure how often the sampled back end is right, on random constructions.

    python benchmarks/calibrate.py --runs 200 --seed 2027

Each run draws a construction and a dimension. One set of samples then judges three claims, each exactly as
`lapsym verify --backend sampled` would: the true one, q off by p^0.1, and the speed off by 20%.
"""

import time
from collections import Counter

import click
import sympy as sp
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import lapsym
from lapsym import testing
from lapsym.spec.symbols import p
from lapsym.verification.by_sampling import check_by_sampling
from lapsym.verification.check import overall
from lapsym.verification.prediction import Prediction, predict
from lapsym.verification.trial import choose_trials
from lapsym.verification.workers import runner


def draw_distinct(strategy, count, start):
    """Hypothesis's first examples are its simplest, and later ones vary earlier ones. So take one from each of many runs."""
    drawn = {}
    for index in range(20 * count):
        examples = []

        @seed(start * 100_000 + index)
        @settings(
            max_examples=6,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(strategy)
        def collect(example):
            examples.append(example)  # noqa: B023

        collect()
        drawn[examples[-1]] = None
        if len(drawn) == count:
            break
    return list(drawn)


def claims(limit, run):
    """The wrong claims err upwards and downwards by turns."""
    true, sign = predict(limit), (-1) ** run
    tilted = (*true.log_q_slope, (sp.Rational(sign, 10), sp.log(p)))
    return {
        "true": true,
        "exponent of q off by 0.1": Prediction(**vars(true) | {"log_q_slope": tilted}),
        "constant off by 20%": Prediction(**vars(true) | {"speed": true.speed * sp.Rational(5 + sign, 5)}),
    }


@click.command(help=__doc__)
@click.option("--runs", default=200)
@click.option("--seed", "start", default=2027)
def main(runs, start):
    tally, covered, began = Counter(), [], time.perf_counter()
    drawn = draw_distinct(
        st.one_of(testing.constructions(), testing.constructions(), testing.general_constructions()), runs, start
    )
    with runner(None, None) as run_jobs:
        for run, construction in enumerate(drawn):
            limit = lapsym.derive(construction, set={"m": 1 + run % 3})
            (trial,) = choose_trials(limit.construction, limit.findings.requirements, None, None)
            cases, clock = claims(limit, run), time.perf_counter()
            outcomes = check_by_sampling(trial, list(cases.values()), start + run, 0.05, 1.0, run_jobs)
            verdicts = [overall(outcome.checks) for outcome in outcomes]
            tally.update(zip(cases, verdicts, strict=True))
            covered += [check.low <= check.predicted <= check.high for check in outcomes[0].checks]
            click.echo(f"{run} {verdicts} {time.perf_counter() - clock:.0f} s: {limit.construction.flags()}", err=True)
    click.echo("| claim | confirmed | refuted | inconclusive |\n|---|---|---|---|")
    for case in cases:
        click.echo(f"| {case} | {' | '.join(str(tally[case, v]) for v in ('confirmed', 'refuted', 'inconclusive'))} |")
    click.echo(
        f"\n{sum(covered)} of {len(covered)} intervals held the true value. {(time.perf_counter() - began) / 60:.0f} minutes."
    )


if __name__ == "__main__":
    main()
