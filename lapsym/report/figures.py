"""What all plots share."""

from pathlib import Path

from matplotlib.figure import Figure

from lapsym.spec.files import replacing

BLUE, GREEN, RED, GREY = "#0072b2", "#009e73", "#d55e00", "#666666"


def new_figure(width: float, height: float) -> Figure:
    """Not through pyplot, which keeps global state and may open a window."""
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
