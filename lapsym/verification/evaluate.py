"""Evaluate the derivation's formulas, whose integrals and constants may have no closed form."""

from collections.abc import Mapping

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from lapsym.numeric.compile import Array, Compiled, Values, compile_expression
from lapsym.spec.errors import UnsupportedError
from lapsym.symbolic.probe import value_of

# Past this many points, an integral that depends on one field is tabulated.
_TABLE_SIZE = 300


def compile_formula(formula: sp.Expr) -> Compiled:
    if not formula.has(sp.Integral):
        return compile_expression(formula)
    return compile_expression(formula, lambda node: _integral(node) if isinstance(node, sp.Integral) else None)


def solve_constants(equations: tuple[tuple[sp.Symbol, sp.Eq], ...], values: Mapping[str, float]) -> dict[str, float]:
    """Add the positive constants that these equations fix, in order."""
    known = dict(values)
    for symbol, equation in equations:
        known[symbol.name] = _root(compile_formula(equation.lhs - equation.rhs), symbol.name, known)
    return known


def _root(increasing: Compiled, name: str, known: Mapping[str, float]) -> float:
    from scipy.optimize import brentq

    def gap(trial: float) -> float:
        return float(increasing({**known, name: trial}))

    for low in 2.0 ** np.arange(4, -30, -1):
        if gap(low) < 0 <= gap(2 * low):
            return float(brentq(gap, low, 2 * low, xtol=1e-15))
    raise UnsupportedError(f"the equation for {name} has no solution at k = {known['k']:.0f}. Raise k.")


def _integral(node: sp.Integral) -> Compiled:
    from scipy.integrate import tanhsinh
    from scipy.interpolate import CubicSpline

    *inner, (variable, *ends) = node.limits
    integrand = compile_formula(sp.Integral(node.function, *inner) if inner else node.function)
    low, high = map(compile_formula, ends)
    names = [f"{call.name}(x)" for call in node.atoms(AppliedUndef)] + [symbol.name for symbol in node.free_symbols]

    def integrate(values: Values, varying: list[str]) -> Array:
        def function(point: Array, *arrays: Array) -> Array:
            return integrand({**values, **dict(zip(varying, arrays, strict=True)), variable.name: point}) + 0 * point

        if varying:
            found = tanhsinh(
                function, low(values), high(values), minlevel=4, args=tuple(values[name] for name in varying)
            )
            value, error = found.integral, np.nan_to_num(found.error)
        else:
            known = {symbol: sp.Rational(values[symbol.name]) for symbol in node.free_symbols if symbol.name in values}
            known |= {call: sp.Rational(float(values[f"{call.name}(x)"])) for call in node.atoms(AppliedUndef)}
            value, error = value_of(node.xreplace(known)), 0.0
        if not np.all(error <= 1e-7 * np.max(np.abs(value))):
            raise UnsupportedError(
                "an integral in the derived formula cannot be evaluated accurately enough to check it."
            )
        return value

    def evaluate(values: Values) -> Array:
        varying = [name for name in names if np.ndim(values.get(name, 0))]
        if len(varying) != 1 or np.size(points := values[varying[0]]) <= _TABLE_SIZE or np.ptp(points) == 0:
            return integrate(values, varying)
        table = np.linspace(np.min(points), np.max(points), _TABLE_SIZE)
        return CubicSpline(table, integrate({**values, varying[0]: table}, varying))(points)

    return evaluate
