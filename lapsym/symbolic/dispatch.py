"""Choose the derivation that a construction needs."""

from numbers import Integral

from lapsym.spec import manifolds
from lapsym.spec.construction import Construction
from lapsym.spec.errors import InputError
from lapsym.symbolic.conclude import derive_weight
from lapsym.symbolic.limit import Limit


def derive_limit(construction: Construction, manifold: str | None = None, size: int | None = None) -> Limit:
    if size is not None and not (isinstance(size, Integral) and size > 1 and manifold):
        raise InputError("n must be a whole number above 1, and comes with a manifold.")
    shape = None
    if manifold is not None:
        given = construction.lowered.dimension
        dimension = int(given) if given.is_Integer else manifolds.fixed_dimension(manifold)
        if dimension is None:
            raise InputError(f"'{manifold}' has no one dimension. Give it, as in --set m=2.")
        shape, construction = manifolds.manifold(manifold, dimension), construction.replace(set={"m": dimension})
    if construction.lowered.regularizer is None:
        return derive_weight(construction)
    from lapsym.symbolic.lle_limit import Circumstances, derive_lle

    return derive_lle(construction, Circumstances(shape, size, construction.k))
