from typing import Any

from lapsym.commands.source import Source, resolve
from lapsym.report.save import DOCUMENTS, PathLike, checked_path, save
from lapsym.symbolic.dispatch import derive_limit
from lapsym.symbolic.limit import Limit


def derive(
    construction: Source = None,
    *,
    manifold: str | None = None,
    n: int | None = None,
    output: PathLike | None = None,
    **keys: Any,
) -> Limit:
    """Derive the operator that a graph's Laplacians converge to.

    Parameters
    ----------
    construction
        A `Construction`, a catalogue name or a TOML file.
    manifold, n
        For LLE: the manifold on which to work out its regimes, and the sample size at which to say which holds.
    output
        A .tex, .pdf, .md, .json or .txt file for the derivation.
    **keys
        Keys of `Construction`. They override `construction`, or stand in its place.

    Raises
    ------
    NoLimitError, UnsupportedError, InputError

    Examples
    --------
    >>> derive("knn").q
    p(x)**(1 - 2/m)
    >>> derive(kernel="gaussian", omega="degree(x)^(-alpha)", set={"alpha": 1}).q
    1
    """
    path = checked_path(output, DOCUMENTS)
    limit = derive_limit(resolve(construction, keys), manifold, n)
    if path:
        save(limit, path)
    return limit
