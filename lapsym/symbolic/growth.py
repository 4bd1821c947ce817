"""The power of t that a function behaves like as t → ∞."""

import sympy as sp

from lapsym.spec.symbols import Step, t
from lapsym.symbolic.probe import within_budget
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.tidy import tidy, tidy_exponent

Leading = tuple[sp.Expr, sp.Expr]


class _Undecided(Exception):
    pass


def growth(function: sp.Expr, signs: Signs) -> sp.Expr | None:
    """The a with |function| ≈ t^a: -∞ if it falls faster than any power, None if that cannot be told.

    For a function with unsolved switches this is an upper bound.
    """
    try:
        return _leading(function, signs)[1]
    except _Undecided:
        power = within_budget(lambda: sp.limit(sp.log(abs(function)) / sp.log(t), t, sp.oo))
        if power is None or power.has(sp.Limit, sp.AccumBounds, sp.nan, sp.zoo, sp.sign, sp.I, t):
            return None
        return power if power.is_finite or power in (sp.oo, -sp.oo) else None


def value_at_infinity(function: sp.Expr, signs: Signs) -> sp.Expr | None:
    """The finite limit as t → ∞, if there plainly is one."""
    try:
        coefficient, power = _leading(function, signs)
    except _Undecided:
        return None
    order = signs.known(power)
    return sp.S.Zero if order == -1 else coefficient if order == 0 and not coefficient.has(t) else None


def _leading(function: sp.Expr, signs: Signs) -> Leading:
    """The coefficient and the power of the leading term."""
    if not function.has(t):
        return function, sp.S.Zero
    if function == t:
        return sp.S.One, sp.S.One
    if function.is_Add:
        return _leading_of_sum(function, signs)
    if function.is_Mul:
        coefficients, powers = zip(*(_leading(factor, signs) for factor in function.args), strict=True)
        if sp.oo in powers and -sp.oo in powers:
            raise _Undecided
        return sp.Mul(*coefficients), next((power for power in powers if power.is_infinite), sp.Add(*powers))
    if function.is_Pow and not function.exp.has(t):
        coefficient, power = _leading(function.base, signs)
        scale = signs.decide(function.exp) if power.is_infinite else function.exp
        if scale is None or (function.base.has(Step, sp.Max, sp.Min) and signs.known(function.exp) != 1):
            raise _Undecided
        return coefficient**function.exp, power * scale
    if function.is_Pow or isinstance(function, sp.exp):
        base, exponent = function.as_base_exp()
        return _leading_of_exponential(exponent * sp.log(base), signs)
    return _leading_of_call(function, signs)


def _dominant(terms: list[Leading], signs: Signs) -> Leading:
    coefficient, power = terms[0]
    for other_coefficient, other_power in terms[1:]:
        if other_power == power:
            if all(part.has(t) and part.has(sp.log) for part in (coefficient, other_coefficient)):
                raise _Undecided
            coefficient += other_coefficient
            continue
        order = signs.decide(other_power - power)
        if order is None:
            raise _Undecided
        if order > 0:
            coefficient, power = other_coefficient, other_power
    return coefficient, power


def _leading_of_sum(function: sp.Expr, signs: Signs) -> Leading:
    terms = [_leading(term, signs) for term in function.args]
    coefficient, power = _dominant(terms, signs)
    if power is sp.oo:
        # Terms that outgrow every power cannot cancel if they have one sign.
        cancels = {signs.known(other) for other, order in terms if order is sp.oo} not in ({1}, {-1})
    else:
        cancels = power is not -sp.oo and tidy(coefficient) == 0
    if not cancels:
        return coefficient, power
    opened = function.replace(sp.tanh, lambda argument: 1 - 2 / (sp.exp(2 * argument) + 1))
    expanded = opened if opened != function else within_budget(lambda: sp.expand(function), 200_000)
    if expanded is None or expanded == function:
        raise _Undecided
    return _leading(expanded, signs)


def _leading_of_exponential(exponent: sp.Expr, signs: Signs) -> Leading:
    coefficient, power = _leading(exponent, signs)
    order = signs.decide(power)
    if order is None or (order > 0 and coefficient.has(t) and signs.known(coefficient) is None):
        raise _Undecided
    if order == 0 and coefficient.has(t) and coefficient.has(sp.log):
        raise _Undecided
    if order <= 0:
        return sp.exp(coefficient) if order == 0 else sp.S.One, sp.S.Zero
    return sp.S.One, -sp.oo if signs.assume_positive(-coefficient) else sp.oo


def _leading_of_call(function: sp.Expr, signs: Signs) -> Leading:
    """A coefficient that still holds t stands for a function that is bounded, or slower than any power."""
    if isinstance(function, Step):
        return function, sp.S.Zero
    terms = [_leading(argument, signs) for argument in function.args]
    if isinstance(function, sp.Max | sp.Min):
        if isinstance(function, sp.Min) and all(argument.is_nonnegative for argument in function.args):
            return function, -_dominant([(coefficient, -power) for coefficient, power in terms], signs)[1]
        return function, _dominant(terms, signs)[1]
    coefficient, power = terms[0]
    if isinstance(function, sp.Abs):
        return abs(coefficient), power
    order = signs.decide(tidy_exponent(power))
    if isinstance(function, sp.log) and order is not None and power.is_finite and (order or coefficient != 1):
        return function if order else sp.log(coefficient), sp.S.Zero
    if order is None or not isinstance(function, sp.sin | sp.cos | sp.tanh | sp.erf):
        raise _Undecided
    if order < 0:
        return (
            (sp.S.One, sp.S.Zero)
            if isinstance(function, sp.cos)
            else (coefficient * function.func(t).diff(t).subs(t, 0), power)
        )
    if order > 0:
        return function if isinstance(function, sp.sin | sp.cos) else sp.sign(coefficient), sp.S.Zero
    if function.func(coefficient) == 0:
        raise _Undecided
    return function.func(coefficient), sp.S.Zero
