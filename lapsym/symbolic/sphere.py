"""Averages over the unit sphere in R^m, for symbolic m."""

from collections.abc import Sequence

import sympy as sp

from lapsym.spec.symbols import t
from lapsym.symbolic.moments import radial_moment
from lapsym.symbolic.pieces import Piece
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.tidy import tidy


def monomial_integral(exponents: Sequence[int], dimension: sp.Expr) -> sp.Expr:
    """∫ u₁^a₁ u₂^a₂ … du over the sphere.

    The same monomial times exp(−|z|²) can be integrated over R^m axis by axis, or in polar coordinates.
    """
    if any(exponent % 2 for exponent in exponents):
        return sp.S.Zero

    def half_line(order: sp.Expr) -> sp.Expr:
        return radial_moment((Piece(sp.S.Zero, sp.oo, sp.exp(-(t**2))),), sp.sympify(order), Signs())

    by_axis = sp.prod(2 * half_line(exponent + 1) for exponent in exponents)
    by_axis *= (2 * half_line(sp.S.One)) ** (dimension - len(exponents))
    return tidy(by_axis / half_line(dimension + sum(exponents)))


def sphere_mean(polynomial: sp.Expr, components: Sequence[sp.Symbol], dimension: sp.Expr) -> sp.Expr:
    """The mean of a polynomial in some components of a unit vector."""
    total = sp.S.Zero
    for term in sp.Add.make_args(sp.expand_mul(polynomial)):
        coefficient, monomial = term.as_independent(*components, as_Add=False)
        exponents = [int(monomial.as_coeff_exponent(component)[1]) for component in components]
        total += coefficient * tidy(monomial_integral(exponents, dimension) / monomial_integral([], dimension))
    return total
