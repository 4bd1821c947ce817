"""Find a user's function, call it, and make sense of what it returns."""

import importlib
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lapsym.numeric.compile import Array
from lapsym.spec.errors import InputError, shorten


@contextmanager
def _users_code(doing: str) -> Iterator[None]:
    """What it prints must not mix with the report, and what it raises is shown without a traceback."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{doing} raised {type(error).__name__}: {shorten(error, 300)}") from error


@dataclass
class Builder:
    name: str
    function: Callable[[Array], Any]
    # As seen on the latest call.
    returns_sparse: bool = False

    def __call__(self, points: Array) -> sparse.csr_array:
        size = len(points)
        with _users_code(f"on {size:,} points in R^{points.shape[1]}, the builder {self.name}"):
            result = self.function(points.copy())
        matrix = result if sparse.issparse(result) else getattr(result, "weights", result)
        shape = getattr(matrix, "shape", None)
        if shape != (size, size):
            found = f"an array of shape {shape}" if shape else f"a {type(result).__name__}"
            raise InputError(
                f"the builder {self.name} returned {found}. For {size:,} points "
                f"it must return a {size} × {size} matrix."
            )
        self.returns_sparse = sparse.issparse(matrix)
        matrix = matrix if self.returns_sparse else np.asarray(matrix)
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"the builder {self.name} returned {matrix.dtype} values. Weights must be real numbers.")
        # Small integer and boolean types would overflow in the row sums.
        return sparse.csr_array(matrix.astype(float))


def find_builder(source: Callable[[Array], Any] | str) -> Builder:
    if callable(source):
        module, name = getattr(source, "__module__", ""), getattr(source, "__qualname__", type(source).__name__)
        return Builder(f"{module}:{name}", source)
    place, _, name = str(source).rpartition(":")
    if not place or not name:
        raise InputError(f"name the builder as file.py:function or module:function, not '{shorten(source)}'.")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InputError(f"cannot read {place}: there is no such file.")
    # As when Python runs a script, its neighbours can be imported, also later from inside the function.
    if (folder := str(Path(place).resolve().parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    with _users_code(f"loading {place}"):
        namespace = runpy.run_path(place) if is_file else vars(importlib.import_module(place))
    first, _, rest = name.partition(".")
    with _users_code(f"looking up {name} in {place}"):
        function = attrgetter(rest)(namespace[first]) if rest else namespace.get(first)
    if not callable(function):
        raise InputError(f"{place} has no function '{shorten(name)}'.")
    return Builder(str(source), function)
