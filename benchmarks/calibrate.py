"""Measure how often the sampled back end is right, on random constructions.

    python benchmarks/calibrate.py --runs 200 --seed 4101

Each run draws a construction and a dimension. One set of samples then judges three claims, each exactly as
`lapsym verify --backend sampled` would: the true one, q off by p^0.1, and the speed off by 20%.
"""

import time
from collections import Counter
from dataclasses import replace

import click
import sympy as sp
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import lapsym
from lapsym import testing
from lapsym.spec.symbols import p
from lapsym.verification.by_sampling import check_by_sampling
from lapsym.verification.check import overall
from lapsym.verification.prediction import predict
from lapsym.verification.trial import choose_trials
from lapsym.verification.workers import runner

CASES = ("true", "exponent of q off by 0.1", "constant off by 20%")


def draw_distinct(strategy, count, start):
    """Hypothesis varies its earlier examples, so take one from each of many short runs."""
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
    return [true, replace(true, log_q_slope=tilted), replace(true, speed=true.speed * sp.Rational(5 + sign, 5))]


@click.command(help=__doc__)
@click.option("--runs", default=200)
@click.option("--seed", "start", default=4101)
@click.option("--skip", default=0, help="Start at this run, to go on after an interruption.")
def main(runs, start, skip):
    tally, covered, began = Counter(), [], time.perf_counter()
    drawn = draw_distinct(
        st.one_of(testing.constructions(), testing.constructions(), testing.general_constructions()), runs, start
    )
    with runner(None, None) as run_jobs:
        for run, construction in list(enumerate(drawn))[skip:]:
            construction, clock = construction.replace(set={"m": 1 + run % 3}), time.perf_counter()
            try:
                limit = lapsym.derive(construction)
                (trial,) = choose_trials(construction, limit.findings.requirements, None, None)
                outcomes = check_by_sampling(trial, claims(limit, run), start + run, 0.05, 1.0, run_jobs)
                verdicts = [overall(outcome.checks) for outcome in outcomes]
                covered += [check.low <= check.predicted <= check.high for check in outcomes[0].checks]
            except Exception as error:
                verdicts = ["inconclusive"] * len(CASES)
                click.echo(repr(error)[:300], err=True)
            tally.update(zip(CASES, verdicts, strict=True))
            click.echo(f"{run} {verdicts} {time.perf_counter() - clock:.0f} s: {construction.flags()}", err=True)
    click.echo("| claim | confirmed | refuted | inconclusive |\n|---|---|---|---|")
    for case in CASES:
        counts = [str(tally[case, verdict]) for verdict in ("confirmed", "refuted", "inconclusive")]
        click.echo(f"| {case} | {' | '.join(counts)} |")
    minutes = (time.perf_counter() - began) / 60
    click.echo(f"\n{sum(covered)} of {len(covered)} intervals held the true value. {minutes:.0f} minutes.")


if __name__ == "__main__":
    main()
