"""Verify every catalogue entry at the defaults, and with --lle LLE across four decades of reg on three manifolds."""

import time

import click

import lapsym

LLE_SETTINGS = [("circle", 1), ("sphere", 2), ("torus", 2)]


def report(label, *source, **options):
    began = time.perf_counter()
    verdict = lapsym.verify(*source, **options, rng=0)
    click.echo(f"{label}: {verdict.verdict}, {time.perf_counter() - began:.0f} s. {'' if verdict else verdict.reasons}")


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--lle", is_flag=True)
def main(names, lle):
    for manifold, dimension in LLE_SETTINGS if lle else ():
        for reg in (1, 0.1, 0.01, 0.001, 0.0001):
            settings = {"m": dimension, "reg": reg}
            report(f"lle on {manifold}, reg = {reg}", "lle", backend="sampled", manifold=manifold, set=settings)
    for name in () if lle else names or lapsym.catalog.names():
        report(name, name)


if __name__ == "__main__":
    main()
