"""How the second moment moves with y when the kernel changes shape, not only height and width."""

from contextlib import suppress

import sympy as sp

from lapsym.spec.errors import UnsupportedError, shorten
from lapsym.spec.symbols import on_diagonal, t
from lapsym.symbolic.convergence import check_convergence
from lapsym.symbolic.growth import value_at_infinity
from lapsym.symbolic.moments import radial_moment
from lapsym.symbolic.pieces import Piece, Pieces, clamped
from lapsym.symbolic.probe import is_zero
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.slopes import (
    Slope,
    components,
    half_gradient,
    has_even_part,
    is_symmetric,
    odd_part,
    one_sided_slope,
)
from lapsym.symbolic.tidy import tidy
from lapsym.typeset.formula import formula_text


def moment_slope(function: sp.Expr, pieces: Pieces, moment: sp.Expr, dimension: sp.Expr, signs: Signs) -> Slope:
    """The slope of ∫ function · t^(m+1) dt, whose value at y = x is `moment`.

    By Leibniz's rule each jump moves, and between the jumps the integrand is differentiated.
    """
    at_jumps, between = sp.S.Zero, []
    for piece in (clamped(piece, signs) for piece in pieces):
        low, high, value = map(on_diagonal, piece)
        for end, sign in ((piece.high, 1), (piece.low, -1)):
            if (movement := one_sided_slope(end)) != 0:
                place = on_diagonal(end)
                at_jumps += sign * _value_at(value, place, -sign, signs) * place ** (dimension + 1) * movement
        if high is sp.oo or not is_zero(high - low):
            between.append(Piece(low, high, one_sided_slope(piece.value)))
    kinked = has_even_part(at_jumps) or any(has_even_part(piece.value) for piece in between)
    if is_symmetric(function):
        odd = half_gradient(moment)
        return Slope(odd, odd, kinked)
    if unknown := at_jumps.atoms(sp.Dummy):
        raise UnsupportedError(f"cannot find the value of {shorten(min(item.name for item in unknown))} at its jump.")
    odd = odd_part(at_jumps, function)
    for low, high, one_sided in between:
        for gradient, integrand in components(odd_part(one_sided, function)).items():
            check_convergence((Piece(low, high, integrand),), dimension, signs)
            odd += radial_moment((Piece(low, high, integrand),), dimension + 2, signs) * gradient
    return Slope(odd, odd, kinked)


def _divides_by_zero(value: sp.Expr) -> bool:
    """The zero may be one that SymPy has not noticed."""
    poles = [node.base for node in value.atoms(sp.Pow) if not node.exp.is_positive]
    return value.has(sp.nan, sp.zoo) or any(map(is_zero, [*poles, *(node.args[0] for node in value.atoms(sp.log))]))


def _value_at(value: sp.Expr, place: sp.Expr, side: int, signs: Signs) -> sp.Expr:
    """The limit from one side. If it cannot be found, a stand-in, which is enough to tell whether there is a kink."""
    # Max and Min raise on an undefined argument.
    with suppress(ValueError):
        if not _divides_by_zero(found := value.xreplace({t: place})):
            return found
    found = value_at_infinity(tidy(value.xreplace({t: place * t})).xreplace({t: 1 + side / t}), signs)
    return sp.Dummy(formula_text(value), positive=True) if found is None else found
