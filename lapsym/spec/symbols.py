"""The atoms of the language: points, distance, dimension, fields, parameters, steps and gradients."""

from functools import cache, lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

x, y = sp.symbols("x y")
t = sp.Symbol("t", positive=True)
m = sp.Symbol("m", positive=True)
# The neighbour count. Only limits of statistics bring it in; users cannot write it.
k = sp.Symbol("k", positive=True)
# What these names mean in a regularizer: the trace of the local Gram matrix, the sample size, and the scale.
REGRESSION_NAMES = ("trace", "n", "h")


def field(name: str, point: sp.Symbol = x) -> sp.Expr:
    """A smooth positive function on the manifold, or a statistic, at one of the two points."""
    return sp.Function(name, positive=True)(point)


def parameter(name: str) -> sp.Symbol:
    return sp.Symbol(name, real=True)


p = field("p")


class Step(sp.Function):
    """1 where the first argument is below the second, else 0. Inert, so that SymPy never differentiates it away."""

    nargs = 2
    is_nonnegative = True
    is_real = True
    operator: str

    @classmethod
    def eval(cls, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
        gap = high - low
        if gap.is_zero:
            return sp.S.One if cls.operator == "<=" else sp.S.Zero
        if gap.is_positive:
            return sp.S.One
        return sp.S.Zero if gap.is_negative else None

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return self if exponent.is_positive else None

    def _eval_evalf(self, precision: int) -> None:
        return None

    def as_piecewise(self) -> sp.Expr:
        return sp.Piecewise((1, sp.Rel(*self.args, self.operator)), (0, True))


class AtMost(Step):
    operator = "<="


class Below(Step):
    operator = "<"


class grad(sp.Function):
    """The gradient of a field at x. Inside max, min or abs it is the slope in the direction of y."""

    nargs = 1
    is_real = True

    @classmethod
    def eval(cls, argument: sp.Expr) -> sp.Expr | None:
        return None if argument.has(x) else sp.S.Zero

    def _eval_evalf(self, precision: int) -> None:
        return None


class partial(grad):
    """The derivative of a field along one axis of flat space, counted from 1."""

    nargs = 2

    @classmethod
    def eval(cls, argument: sp.Expr, axis: sp.Expr) -> None:  # type: ignore[override]
        return None


def displacement(dimension: int) -> list[sp.Symbol]:
    """The components of (y − x)/h."""
    return [parameter(f"z{axis + 1}") for axis in range(dimension)]


def field_names(*expressions: sp.Expr) -> list[str]:
    calls = {call for expression in expressions for call in expression.atoms(AppliedUndef)}
    return sorted({call.name for call in calls} - {"grad"})


def parameter_names(*expressions: sp.Expr) -> list[str]:
    symbols = {symbol for expression in expressions for symbol in expression.free_symbols}
    return sorted(symbol.name for symbol in symbols - {x, y, t, m, k})


def at_y(expression: sp.Expr) -> sp.Expr:
    return expression.xreplace({x: y})


def on_diagonal(expression: sp.Expr) -> sp.Expr:
    return expression.xreplace({y: x})


@lru_cache(maxsize=256)
def transposed(expression: sp.Expr) -> sp.Expr:
    return expression.xreplace({x: y, y: x})


def without_assumptions(expression: sp.Expr) -> sp.Expr:
    """The same formula in the symbols that a user gets from ``Symbol("m")`` or ``sympify``."""

    @cache
    def rebuild(node: Any) -> Any:
        if node.is_Symbol:
            return sp.Symbol(node.name)
        arguments = [rebuild(argument) for argument in node.args]
        if isinstance(node, AppliedUndef | grad):
            return sp.Function(node.func.__name__)(*arguments)
        if isinstance(node, Step):
            return node.func(*arguments).as_piecewise()
        if isinstance(node, sp.Derivative):
            return sp.Derivative(*arguments)
        if isinstance(node, sp.Integral):
            return sp.Integral(*arguments)
        return node.func(*arguments) if arguments else node

    return rebuild(expression)
