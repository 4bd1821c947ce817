"""Which differential operator does this graph's Laplacian converge to?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lapsym import catalog
    from lapsym.auditing.result import Audit
    from lapsym.commands.audit import audit
    from lapsym.commands.build import build
    from lapsym.commands.compare import compare
    from lapsym.commands.derive import derive
    from lapsym.commands.design import design
    from lapsym.commands.spectrum import spectrum
    from lapsym.commands.verify import verify
    from lapsym.data.graph import Graph
    from lapsym.data.spectrum import Spectrum
    from lapsym.spec.construction import Construction
    from lapsym.spec.errors import InputError, LapsymError, NoLimitError, UnsupportedError
    from lapsym.symbolic.limit import Limit
    from lapsym.verification.verdict import Verdict

__all__ = [
    "Audit",
    "Construction",
    "Graph",
    "InputError",
    "LapsymError",
    "Limit",
    "NoLimitError",
    "Spectrum",
    "UnsupportedError",
    "Verdict",
    "audit",
    "build",
    "catalog",
    "compare",
    "derive",
    "design",
    "spectrum",
    "verify",
]

# Names load on first use, so that `derive` never pays for SciPy, Numba or Matplotlib.
_HOMES = {
    "Construction": "spec.construction",
    "Audit": "auditing.result",
    "Graph": "data.graph",
    "Spectrum": "data.spectrum",
    "Limit": "symbolic.limit",
    "Verdict": "verification.verdict",
    **dict.fromkeys(("InputError", "LapsymError", "NoLimitError", "UnsupportedError"), "spec.errors"),
    **{name: f"commands.{name}" for name in ("audit", "build", "compare", "derive", "design", "spectrum", "verify")},
}


def __getattr__(name: str) -> Any:
    if name in ("catalog", "testing"):
        return import_module(f"lapsym.{name}")
    if name == "list":
        # Not in __all__, where a star import would hide the built-in.
        return import_module("lapsym.commands.listing").list_catalog
    if name == "__version__":
        return import_module("importlib.metadata").version("lapsym")
    if name not in _HOMES:
        raise AttributeError(f"module 'lapsym' has no attribute {name!r}")
    return getattr(import_module(f"lapsym.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "list"]
