"""Evaluate expressions in floating point, to settle what symbolic algebra would settle slowly or never."""

import math
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from lapsym.spec.symbols import AtMost, Below, grad
from lapsym.symbolic.adaptive import integrate_adaptively

Result = TypeVar("Result")

_FUNCTIONS: dict[Any, Callable[..., float]] = {
    sp.Add: lambda *terms: math.fsum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: math.pow,
    sp.exp: math.exp,
    sp.log: math.log,
    sp.sin: math.sin,
    sp.cos: math.cos,
    sp.tanh: math.tanh,
    sp.erf: math.erf,
    sp.gamma: math.gamma,
    sp.polygamma: lambda order, value: float(mpmath.psi(int(order), value)),
    sp.lowergamma: lambda order, end: float(mpmath.gammainc(order, 0, end)),
    sp.Abs: abs,
    sp.Max: max,
    sp.Min: min,
    sp.sign: lambda value: (value > 0) - (value < 0),
    sp.Heaviside: lambda value, at_zero: at_zero if value == 0 else value > 0,
    sp.DiracDelta: lambda *_: 0.0,
    AtMost: lambda low, high: low <= high,
    Below: lambda low, high: low < high,
}


def approximate(expression: Any, values: Mapping[sp.Expr, float]) -> float:
    """The value, or NaN where there is none. Integrals get a quick rule that is no good for a reported number."""
    known = dict(values)

    def value(node: Any) -> float:
        # A derivative repeats its subexpressions many times over.
        if node not in known:
            try:
                if isinstance(node, sp.Integral):
                    known[node] = _quick_integral(node, values)
                elif node.args:
                    known[node] = float(_FUNCTIONS[node.func](*map(value, node.args)))
                else:
                    known[node] = node.p / node.q if node.is_Rational else float(node)
            except (ArithmeticError, ValueError, TypeError):
                known[node] = math.nan
        return known[node]

    return value(expression)


def _quick_integral(integral: sp.Integral, values: Mapping[sp.Expr, float]) -> float:
    *others, (variable, low, high) = integral.limits
    inner = integral.func(integral.function, *others) if others else integral.function

    def integrand(point: float) -> float:
        value = approximate(inner, {**values, variable: point})
        # The rule's outermost nodes round onto the ends, where a formula may be 0/0.
        return 0.0 if math.isnan(value) else value

    ends = [approximate(low, values), approximate(high, values)]
    return float(mpmath.fp.quad(integrand, ends)) if ends[0] != ends[1] else 0.0


@lru_cache(maxsize=256)
def value_of(constant: sp.Expr) -> float:
    """The value of an expression with no unknowns, with each integral taken carefully."""
    found = {}
    for integral in constant.atoms(sp.Integral):
        # A double integral would take minutes this way, and gets the quick rule.
        if not integral.free_symbols and len(integral.limits) == 1 and not integral.function.has(sp.Integral):
            variable, low, high = integral.limits[0]
            function = partial(_at, integral.function, variable)
            found[integral] = integrate_adaptively(function, approximate(low, {}), approximate(high, {}))
    return approximate(constant, found)


def _at(function: sp.Expr, variable: sp.Symbol, point: float) -> float:
    return approximate(function, {variable: point})


def random_points(expression: sp.Expr, count: int) -> Iterator[dict[sp.Expr, float]]:
    """Values for the unknowns, the same on every run. Later ones range widely, to reach each branch of a max."""
    unknowns = sorted(expression.atoms(sp.Symbol, AppliedUndef, grad), key=str)
    generator = random.Random(0)
    for index in range(count):
        spread = 0.5 + 8 * (index / count) ** 2
        values = {unknown: math.exp(generator.uniform(-spread, spread)) for unknown in unknowns}
        yield values | {slope: generator.gauss(0, 1) for slope in unknowns if isinstance(slope, grad)}


def is_zero(expression: sp.Expr) -> bool:
    """Whether the expression vanishes identically, judged at random points."""
    if expression.is_Mul:
        return any(map(is_zero, expression.args))
    if expression.is_Rational:
        return expression == 0
    evaluated = 0
    for values in random_points(expression, 6 if expression.has(sp.Integral) else 40):
        terms = [approximate(term, values) for term in sp.Add.make_args(expression)]
        if all(map(math.isfinite, terms)):
            evaluated += 1
            if abs(math.fsum(terms)) > 1e-9 * math.fsum(map(abs, terms)):
                return False
    return evaluated >= 3


class _OverBudget(BaseException):
    """Not an Exception, so that no handler inside SymPy swallows it."""


def within_budget(task: Callable[[], Result], calls: int = 1_500_000, keep_errors: bool = False) -> Result | None:
    """Run a SymPy routine that may never end. Counting calls, not seconds, gives every machine the same outcome."""

    def count(*_: object) -> None:
        nonlocal calls
        calls -= 1
        if calls < 0:
            raise _OverBudget

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        return task()
    except _OverBudget:
        return None
    except Exception:
        if keep_errors:
            raise
        return None
    finally:
        sys.settrace(earlier)
