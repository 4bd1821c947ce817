"""Draw how a builder's operator varies with the density."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from lapsym.auditing.result import Audit
from lapsym.report.figures import BLUE, GREEN, new_figure

CAPTION = (
    "The exponent of $q$ near each value of the density, and the speed, on "
    "the largest samples and before extrapolation. "
    "Bars are two standard errors."
)


def draw_audit(audit: Audit) -> Figure:
    figure = new_figure(max(3.4 * len(audit.measurements), 5.5), 5.6)
    grid = figure.subplots(2, len(audit.measurements), squeeze=False, sharex="col")
    for (top, bottom), item in zip(grid.T, audit.measurements, strict=True):
        densities, local, residuals = item.curve
        q, power = item.exponents["q"], (densities / densities.mean()) ** item.exponents["speed"].estimate
        top.axhspan(q.low, q.high, color=GREEN, alpha=0.2, lw=0)
        top.axhline(q.estimate, color=GREEN, label="fitted power of p, extrapolated")
        bottom.loglog(densities, power, color=GREEN)
        for axes, values in ((top, local), (bottom, power * np.exp(residuals))):
            errors = 2 * values.std(0, ddof=1) / np.sqrt(len(values))
            axes.errorbar(
                densities, values.mean(0), errors, fmt="o", ms=4, color=BLUE, label="measured, before extrapolation"
            )
        top.set(title=f"m = {item.trial.dimension}", ylabel="d log q / d log p")
        top.set_ylim(min(top.get_ylim()[0], q.estimate - 0.3), max(top.get_ylim()[1], q.estimate + 0.3))
        bottom.set(xlabel="density p", ylabel="speed, relative")
        bottom.set_xticks([float(f"{value:.2g}") for value in densities[::4]])
        bottom.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(audit.builder[-70:], parse_math=False)
    return figure
