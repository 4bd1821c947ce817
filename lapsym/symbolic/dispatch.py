"""Choose the derivation that a construction and a request need."""

from dataclasses import dataclass
from numbers import Integral

from lapsym.spec import manifolds
from lapsym.spec.construction import Construction
from lapsym.spec.errors import InputError, UnsupportedError
from lapsym.symbolic.conclude import conclude
from lapsym.symbolic.derivation import run_engine
from lapsym.symbolic.limit import Limit


@dataclass(frozen=True)
class Request:
    """What is wanted beyond the limit itself."""

    order: int = 1
    boundary: bool = False
    manifold: str | None = None
    density: str | None = None
    function: str | None = None
    size: int | None = None


def derive_limit(construction: Construction, request: Request | None = None) -> Limit:
    request, is_lle = request or Request(), construction.lowered.regularizer is not None
    _check(request, is_lle)
    shape, name = None, request.manifold or ("sphere" if request.order == 2 else None)
    if name is not None:
        given = construction.lowered.dimension
        dimension = int(given) if given.is_Integer else manifolds.fixed_dimension(name)
        if dimension is None:
            raise InputError(f"'{name}' has no one dimension. Give it, as in --set m=2.")
        shape, construction = manifolds.manifold(name, dimension), construction.replace(set={"m": dimension})
    if is_lle:
        from lapsym.symbolic.lle_limit import Circumstances, derive_lle

        return derive_lle(construction, Circumstances(shape, request.size, construction.k))
    derivation = run_engine(construction.lowered)
    limit = conclude(construction, derivation)
    if "metric" in derivation.weight.parts:
        from lapsym.symbolic.anisotropic import anisotropic_limit

        if request != Request():
            raise UnsupportedError("with a metric, only the limit in the interior of flat space is worked out.")
        return anisotropic_limit(limit, derivation)
    if request.boundary:
        from lapsym.symbolic.boundary import with_boundary

        limit = with_boundary(limit, derivation)
    if shape is not None and request.order == 2:
        from lapsym.symbolic.refine import with_next_order

        limit = with_next_order(
            limit, derivation, shape, request.density or "1", request.function or "x1 + x1^2", request.size
        )
    return limit


def derive_isotropic(construction: Construction, purpose: str) -> Limit:
    if construction.metric is not None:
        raise UnsupportedError(f"{purpose} works with q and the speed, which a graph with a metric does not have.")
    return derive_limit(construction)


def _check(request: Request, is_lle: bool) -> None:
    if request.order not in (1, 2):
        raise InputError("the order is 1 for the limit, or 2 for its first correction too.")
    if is_lle and (request.order == 2 or request.boundary):
        raise UnsupportedError("LLE's finer behaviour is in its regimes, which 'lapsym derive lle' prints.")
    if request.size is not None and not (isinstance(request.size, Integral) and 1 < request.size < 10**18):
        raise InputError("n must be a whole number above 1.")
    if request.order == 1 and (
        request.density or request.function or (request.size and not (is_lle and request.manifold))
    ):
        raise InputError("density, function and n come with --order 2; for LLE, n comes with --manifold.")
