"""Compare formulas that are written differently."""

import sympy as sp

from lapsym.spec.symbols import x
from lapsym.symbolic.probe import is_zero
from lapsym.symbolic.slopes import gradient_of
from lapsym.symbolic.tidy import varying_part


def equal(first: sp.Expr, second: sp.Expr) -> bool:
    return is_zero(sp.Add(first, -_in_symbols_of(first, second), evaluate=False))


def proportional(first: sp.Expr, second: sp.Expr) -> bool:
    """Whether their ratio is the same all over the manifold."""
    second = _in_symbols_of(first, second)
    if not varying_part(first / second).has(x):
        return True
    return equal(*(gradient_of(value, whole_sums=False) / value for value in (first, second)))


def _in_symbols_of(model: sp.Expr, expression: sp.Expr) -> sp.Expr:
    """A derivation may take a parameter to be positive, which makes it another symbol of the same name."""
    names = {symbol.name: symbol for symbol in model.free_symbols}
    return expression.xreplace({symbol: names.get(symbol.name, symbol) for symbol in expression.free_symbols})
