from collections.abc import Mapping

from lapsym.report.save import PathLike, checked_path, write_text
from lapsym.spec.construction import Construction
from lapsym.spec.files import to_toml
from lapsym.spec.unparse import Formula
from lapsym.symbolic.design import design_graph


def design(
    q: Formula,
    *,
    speed: Formula | None = None,
    constant_degree: bool = False,
    set: Mapping[str, Formula] | None = None,
    output: PathLike | None = None,
) -> Construction:
    """Find a graph whose limit is speed · Δ_q, and that runs on points of unknown density.

    The answer is derived before it is returned.

    Parameters
    ----------
    q, speed
        Formulas in p. With no speed, the graph keeps that of a kNN graph.
    constant_degree
        Ask for equal row sums, so that the spectrum of D − W converges too. The graph is then not kNN-sparse.
    set
        A value for m.
    output
        A .toml file, which every other command takes.

    Examples
    --------
    >>> design(q=1, speed=1, set={"m": 2}).rate
    '8/knn(x)^2'
    """
    path = checked_path(output, (".toml",))
    construction = design_graph(q, speed, constant_degree, dict(set or {})).construction
    if path:
        write_text(path, to_toml(construction))
    return construction
