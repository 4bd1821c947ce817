"""Radial moments ∫ K(t) t^(n−1) dt.

Powers, and Euler's two integrals, give most kernels a closed form at once. Any other moment stays an integral:
``sympy.integrate`` takes minutes on some everyday kernels.
"""

from itertools import product
from math import prod

import sympy as sp

from lapsym.spec.symbols import t
from lapsym.symbolic.convergence import takes_negative_values
from lapsym.symbolic.pieces import Piece, Pieces, clamped
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.tidy import tidy, tidy_exponent

_MAX_TERMS = 64
# Past this many incomplete gamma functions, the integral is the more readable form.
_MAX_INCOMPLETE = 2


class Moment(sp.Integral):
    """An integral that SymPy leaves alone. It would evaluate a plain one whenever it needed its sign."""

    is_number = False
    is_real = True

    def _eval_is_zero(self) -> None:
        return None


class PositiveMoment(Moment):
    is_positive = True


def radial_moment(pieces: Pieces, order: sp.Expr, signs: Signs) -> sp.Expr:
    """∫ K(t) t^(order−1) dt, for pieces whose convergence has been checked."""
    return tidy(sp.Add(*(_integrate(clamped(piece, signs), order, signs) for piece in pieces)))


def _integrate(piece: Piece, order: sp.Expr, signs: Signs) -> sp.Expr:
    terms = _summands(piece.value) or []
    closed = [_closed_form(Piece(piece.low, piece.high, term), order, signs) for term in terms]
    if terms and None not in closed and len(sp.Add(*closed).atoms(sp.lowergamma)) <= _MAX_INCOMPLETE:
        return sp.Add(*closed)
    constant, varying = piece.value.as_independent(t, as_Add=False)
    has_room = piece.high is sp.oo or signs.known(piece.high - piece.low) == 1
    is_positive = has_room and takes_negative_values((piece._replace(value=varying),)) is False
    return constant * (PositiveMoment if is_positive else Moment)(
        varying * t ** (order - 1), (t, piece.low, piece.high)
    )


def _summands(function: sp.Expr) -> list[sp.Expr] | None:
    """Multiply out sums in t, leaving denominators and exponents alone. None if there would be too many terms."""
    if function.is_Pow and function.base.is_Add and function.exp.is_Integer and 1 < function.exp <= 6:
        factors = [function.base] * int(function.exp)
    elif (function.is_Add or function.is_Mul) and function.has(t):
        factors = function.args
    else:
        return [function]
    expanded = [terms for factor in factors if (terms := _summands(factor))]
    if len(expanded) < len(factors):
        return None
    if function.is_Add:
        return [term for terms in expanded for term in terms]
    if prod(map(len, expanded)) > _MAX_TERMS:
        return None
    return list(sp.Add.make_args(sp.Add(*(sp.Mul(*choice) for choice in product(*expanded)))))


def _monomial(function: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(a, b, c) such that the function is a + b t^c."""
    constant, varying = sp.Add(*(_summands(function) or [function])).as_independent(t, as_Add=True)
    coefficient, power = tidy(varying).as_independent(t, as_Add=False)
    base, exponent = power.as_base_exp()
    return (constant, coefficient, exponent) if base == t and not exponent.has(t) else None


def _closed_form(piece: Piece, order: sp.Expr, signs: Signs) -> sp.Expr | None:
    constant, varying = piece.value.as_independent(t, as_Add=False)
    exponent, others = sp.S.Zero, []
    for factor in sp.Mul.make_args(varying):
        base, power = factor.as_base_exp()
        if base == t and not power.has(t):
            order += power
        elif not base.has(t):
            exponent += power * sp.log(base)
        else:
            others.append((base, power))
    if not others:
        integral = _gamma_integral(exponent, order, piece, signs) if exponent else _power_integral(order, piece, signs)
    elif len(others) == 1 and exponent == 0:
        integral = _beta_integral(*others[0], order, piece, signs)
    else:
        return None
    return None if integral is None else constant * integral


def _power_integral(order: sp.Expr, piece: Piece, signs: Signs) -> sp.Expr | None:
    sign = signs.known(order)
    if sign is None or (piece.low == 0 and sign != 1) or (piece.high is sp.oo and sign != -1):
        return None
    if sign == 0:
        return sp.log(piece.high / piece.low)
    high, low = (0 if end in (0, sp.oo) else end**order for end in (piece.high, piece.low))
    return (high - low) / order


def _gamma_integral(exponent: sp.Expr, order: sp.Expr, piece: Piece, signs: Signs) -> sp.Expr | None:
    """∫ exp(a − b t^c) t^(order−1) dt."""
    if (found := _monomial(exponent)) is None:
        return None
    offset, rate, power = found[0], -found[1], found[2]
    if signs.known(power) != 1 or signs.known(order) != 1 or signs.decide(rate) != 1:
        return None
    shape = tidy_exponent(order / power)
    if piece.high is not sp.oo and shape.is_Rational and (2 * shape).is_Integer and shape > 20:
        # SymPy would write this one out as a sum of that many terms.
        return None
    high, low = (
        sp.gamma(shape) if end is sp.oo else sp.lowergamma(shape, tidy(rate * end**power))
        for end in (piece.high, piece.low)
    )
    return sp.exp(offset) * rate**-shape * (high - low) / power


def _beta_integral(base: sp.Expr, exponent: sp.Expr, order: sp.Expr, piece: Piece, signs: Signs) -> sp.Expr | None:
    """∫ (a + b t^c)^exponent t^(order−1) dt, from 0 to ∞ or to the root of the base."""
    found = _monomial(base)
    if found is None or piece.low != 0 or exponent.has(t):
        return None
    offset, rate, power = found
    first = tidy_exponent(order / power)
    if piece.high is sp.oo:
        second = tidy_exponent(-exponent - first)
    elif tidy(offset + rate * piece.high**power) == 0:
        second, rate = exponent + 1, -rate
    else:
        return None
    if any(signs.known(value) != 1 for value in (offset, rate, power, first, second)):
        return None
    beta = sp.gamma(first) * sp.gamma(second) / sp.gamma(tidy_exponent(first + second))
    return offset**exponent * (offset / rate) ** first * beta / power
