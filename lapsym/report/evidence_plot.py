"""Draw the evidence behind a verdict."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lapsym.report.figures import BLUE, GREEN, GREY, RED, new_figure
from lapsym.verification.check import CONFIRMED, Check
from lapsym.verification.evidence import Outcome, is_headline
from lapsym.verification.verdict import Verdict

CAPTION = (
    "Sampled estimates along the ladder of graphs and their extrapolation to scale 0, against the prediction, its "
    "tolerance and the decoys; and the error of the quadrature against $h$, with its fitted order."
)


def draw_evidence(verdict: Verdict) -> Figure:
    """One column for each dimension."""
    outcomes = [outcome for outcome in verdict.outcomes if outcome.checks]
    sampled = [check for check in verdict.checks if check.backend == "sampled"]
    shown = list(
        dict.fromkeys(check.quantity for check in sampled if is_headline(check) or check.verdict != CONFIRMED)
    )[:6]
    rows = max(len(shown) + any(outcome.exact for outcome in outcomes), 1)
    figure = new_figure(max(3.3 * len(outcomes), 6), 2.1 * rows + 0.9)
    grid = figure.subplots(rows, max(len(outcomes), 1), squeeze=False)
    for column, outcome in zip(grid.T, outcomes, strict=False):
        column[0].set_title(f"m = {outcome.trial.dimension}")
        for check in outcome.checks:
            if check.quantity in shown:
                draw_ladder(column[shown.index(check.quantity)], check)
        if outcome.exact:
            _draw_errors(column[-1], outcome)
    if shown:
        grid[len(shown) - 1, 0].set_xlabel("scale h, relative to the finest graph")
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{verdict.limit.construction.name or 'construction'}: {verdict.verdict}"[-80:], parse_math=False)
    return figure


def draw_ladder(axes: Axes, check: Check) -> None:
    axes.axhspan(
        check.predicted - check.tolerance,
        check.predicted + check.tolerance,
        color=GREEN,
        alpha=0.15,
        lw=0,
        label="tolerance",
    )
    axes.axhline(check.predicted, color=GREEN, label="prediction")
    for index, decoy in enumerate(check.decoys):
        axes.axhline(decoy, color=GREY, ls=":", label=None if index else "decoys")
    scales, estimates, widths = np.array([(rung.scale, rung.estimate, rung.half_width) for rung in check.ladder]).T
    axes.errorbar(scales, estimates, widths, fmt="o-", ms=4, lw=1, color=BLUE, label="sampled graphs")
    interval = [[check.estimate - check.low], [check.high - check.estimate]]
    axes.errorbar([0], [check.estimate], interval, fmt="s", ms=4, capsize=4, color=RED, label="extrapolated, with bias")
    axes.set_ylabel(check.quantity, fontsize=9)


def _draw_errors(axes: Axes, outcome: Outcome) -> None:
    for check in outcome.exact[:3]:
        scales, errors = np.array([(rung.scale, max(rung.estimate, 1e-16)) for rung in check.ladder]).T
        order = np.polyfit(np.log(scales[-4:]), np.log(errors[-4:]), 1)[0]
        label = f"order {order:z.1f}" if errors[0] > 1e-10 else "exact"
        axes.loglog(scales, errors, "o-", ms=3, lw=1, label=f"{check.quantity}: {label}")
    axes.set_xlabel("h")
    axes.set_ylabel("quadrature error", fontsize=9)
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    axes.legend(fontsize=7, frameon=False)
