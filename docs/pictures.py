"""Draw the pictures in the docs: python docs/pictures.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.linalg import eigsh

import lapsym

FOLDER = Path(__file__).parent


def uneven_sheet(size=15_000):
    """A bent 1.3 × 1 sheet whose density varies twelvefold. Returns the points and their flat coordinates."""
    rng = np.random.default_rng(0)
    flat = rng.uniform([0, 0], [1.3, 1], size=(20 * size, 2))
    bump = np.exp(-np.sum((flat - [0.35, 0.3]) ** 2, axis=1) / 0.15)
    flat = flat[rng.uniform(0, 12, len(flat)) < 1 + 11 * bump][:size]
    return np.column_stack([np.sin(flat[:, 0]), flat[:, 1], np.cos(flat[:, 0])]), flat


def sheet_embeddings(points):
    graphs = {
        "kernel graph: q = p": ("diffusion-map", {"h": 0.025, "set": {"m": 2, "alpha": 0.5}}),
        "kNN graph: q = 1, speed 1/p": ("knn", {"k": 30, "set": {"m": 2}}),
        "corrected kNN graph: q = p": ("knn-corrected", {"k": 30, "rate": "knn(x)^-2", "set": {"m": 2}}),
    }
    found = [lapsym.spectrum(name, points, count=3, **keys).eigenvectors[:, 1:] for name, keys in graphs.values()]
    return {
        title: vectors @ orthogonal_procrustes(vectors, found[0])[0]
        for title, vectors in zip(graphs, found, strict=True)
    }


def lle_embedding(points, reg, k=12):
    laplacian = lapsym.build("lle", points, k=k, set={"reg": reg}).L_rw
    values, vectors = eigsh(
        sparse.csc_array(laplacian.T @ laplacian), 3, sigma=-1e-12, v0=np.cos(np.arange(len(points)))
    )
    return vectors[:, np.argsort(values)[1:]]


def scatter(axes, title, places, colours):
    axes.scatter(*places.T, c=colours, s=9000 / len(places), lw=0)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=10)


def draw_sheet():
    points, flat = uneven_sheet()
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    panels = {"the sheet, unrolled": flat} | sheet_embeddings(points)
    for axes, (title, places) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        scatter(axes, title, places, flat[:, 0])
    return figure


def draw_lle():
    angles, heights = np.random.default_rng(0).uniform(0, 1, size=(2, 3000))
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    for row, (name, turn) in zip(
        figure.subplots(2, 4), [("closed tube", 2 * np.pi), ("tube, cut open", 1.5 * np.pi)], strict=True
    ):
        # The radius varies, so that no coordinate is an exact eigenfunction.
        radii = 1 + 0.3 * np.cos(2 * turn * angles)
        points = np.column_stack([radii * np.cos(turn * angles), radii * np.sin(turn * angles), 3 * heights])
        for axes, reg in zip(row, (1e-7, 1e-3, 1e-1, 10), strict=True):
            scatter(axes, f"{name}, reg = {reg:g}", lle_embedding(points, reg), angles)
    return figure


if __name__ == "__main__":
    draw_sheet().savefig(FOLDER / "sheet.png", dpi=90)
    draw_lle().savefig(FOLDER / "lle.png", dpi=90)
