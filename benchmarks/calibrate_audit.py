"""Measure how often the intervals of `audit` hold the true exponent, on random constructions given as black boxes.

    python benchmarks/calibrate_audit.py --runs 100 --seed 4103

Each box takes k = √n/2 neighbours, so that both h and the noise of its statistics vanish as n grows. Kernels are cut
off at t = 2.5, which keeps the graphs as sparse as real ones.
"""

import click
import numpy as np
from calibrate import draw_distinct
from hypothesis import strategies as st

import lapsym
from lapsym import testing

# A black box cannot know p, and has one exponent only if its fields are powers.
POWERS = st.builds("{}^({})".format, testing.statistics(), st.integers(-5, 5).map(lambda tenths: tenths / 10))
GRAPHS = testing.constructions(
    kernels=testing.kernels().map("({})*(t < 2.5)".format),
    radii=st.just("knn(x)") | POWERS,
    omegas=POWERS | st.sampled_from(["degree(x)^(-1/2)", "1/degree(x)"]),
)


@click.command(help=__doc__)
@click.option("--runs", default=100)
@click.option("--seed", "start", default=4103)
def main(runs, start):
    held, half_widths = [], []
    for run, construction in enumerate(draw_distinct(GRAPHS, runs, start)):
        graph = construction.replace(set={"m": 1 + run % 3})

        def box(points, graph=graph):
            return lapsym.build(graph, points, k=round(len(points) ** 0.5 / 2)).weights

        q = lapsym.derive(graph).q
        true = float(q.as_base_exp()[1]) if q != 1 else 0.0
        found = lapsym.audit(box, set=dict(graph.set), manifold="unit-volume-sphere", rng=start + run).q_exponent
        held.append(found["low"] <= true <= found["high"])
        half_widths.append(found["high"] - found["estimate"])
        click.echo(
            f"{run} {held[-1]} {found['estimate'] - true:+.3f} ± {half_widths[-1]:.3f}: {graph.flags()}", err=True
        )
    click.echo(
        f"{sum(held)} of {len(held)} intervals held the exponent of q. Median half-width: {np.median(half_widths):.3f}."
    )


if __name__ == "__main__":
    main()
