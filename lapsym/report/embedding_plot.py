"""Draw a spectrum and its embedding."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lapsym.data.spectrum import Spectrum
from lapsym.report.figures import BLUE, RED, new_figure
from lapsym.spec.errors import InputError

CAPTION = "The eigenvalues, and the points placed by the first two eigenvectors that follow the constant one."
_MOST_POINTS = 20_000


def draw_embedding(spectrum: Spectrum) -> Figure:
    if len(spectrum.eigenvalues) < 3:
        raise InputError("the plot needs a count of 3 or more.")
    figure = new_figure(9, 4.2)
    values, embedding = figure.subplots(1, 2, width_ratios=(2, 3))
    values.scatter(
        range(len(spectrum.eigenvalues)),
        spectrum.eigenvalues,
        c=[RED if flag else BLUE for flag in spectrum.unreliable],
    )
    values.set(xlabel="number", ylabel=f"eigenvalue of {spectrum.laplacian}, scaled to the limit")
    values.xaxis.set_major_locator(MaxNLocator(integer=True))
    shown = np.random.default_rng(0).permutation(len(spectrum.eigenvectors))[:_MOST_POINTS]
    colours = spectrum.graph.points[shown, np.argmax(spectrum.graph.points.std(0) > 0)]
    dots = embedding.scatter(
        *spectrum.eigenvectors[shown, 1:3].T, c=colours, s=np.clip(12_000 / len(shown), 2, 30), lw=0, rasterized=True
    )
    embedding.set(xlabel="eigenvector 1", ylabel="eigenvector 2")
    figure.colorbar(dots, label="first coordinate that varies")
    return figure
