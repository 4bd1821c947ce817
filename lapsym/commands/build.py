from collections.abc import Mapping, Sequence
from typing import Any

from lapsym.commands.source import Source, resolve
from lapsym.data.graph import MATRICES, Graph, build_graph
from lapsym.data.points import read_points
from lapsym.report.arrays import save_matrix
from lapsym.report.save import PathLike, checked_path
from lapsym.spec.errors import InputError, shorten


def build(
    construction: Source,
    points: Any,
    *,
    k: int | None = None,
    h: float | None = None,
    columns: str | Sequence[Any] | None = None,
    field: Mapping[str, Any] | None = None,
    matrix: str = "W",
    output: PathLike | None = None,
    **keys: Any,
) -> Graph:
    """Build a construction's graph on your points.

    Parameters
    ----------
    construction, **keys
        As for `derive`.
    points
        An array or a data frame with one row for each point, or a .csv, .tsv or .npy file.
    k, h
        The number of neighbours, not counting the point itself, and the length scale. Given m, either implies the
        other. If m is needed and not set, it is estimated.
    columns
        The columns that hold the coordinates, by name or by number from 1. All of them by default.
    field
        For each arbitrary field, its values or the name of their column.
    matrix, output
        Which of W, L_rw, L_u and L_n to write, and the .npz or .mtx file for it.

    Examples
    --------
    >>> build("knn", [0, 1, 3], k=1).weights.toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    """
    path = checked_path(output, (".npz", ".mtx"))
    if matrix not in MATRICES:
        raise InputError(f"unknown matrix '{shorten(matrix)}'. Choose from {', '.join(MATRICES)}.")
    graph = build_graph(resolve(construction, keys), read_points(points, columns, field), k, h)
    if path:
        save_matrix(graph.weights if matrix == "W" else getattr(graph, matrix), path)
    return graph
