"""The slope in y, at y = x, of a function of two points.

A one-sided slope is written in ``grad(f)``, read as the slope of f towards y, and has an ``Abs`` for each kink.
Its odd part is a vector and moves the walk. Its even part only makes the bias O(h).
"""

from functools import reduce
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from lapsym.spec.errors import UnsupportedError, shorten
from lapsym.spec.symbols import Step, grad, on_diagonal, t, transposed, x, y
from lapsym.symbolic.probe import is_zero
from lapsym.symbolic.tidy import tidy
from lapsym.typeset.formula import formula_text


class Slope(NamedTuple):
    one_sided: sp.Expr
    odd: sp.Expr
    kinked: bool


def slope(function: sp.Expr) -> Slope:
    one_sided = one_sided_slope(function)
    return Slope(one_sided, odd_part(one_sided, function), has_even_part(one_sided))


def is_symmetric(function: sp.Expr) -> bool:
    mirrored = transposed(function)
    return bool(mirrored == function) or (not function.has(Step) and is_zero(function - mirrored))


def components(vector: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The odd part's coefficient of each gradient."""
    gradients = sorted(_defined(vector).atoms(grad), key=str)
    found = {}
    for gradient in gradients:
        forward, backward = (
            vector.xreplace(dict.fromkeys(gradients, sp.S.Zero) | {gradient: s}) for s in sp.S([1, -1])
        )
        found[gradient] = _defined(tidy((forward - backward) / 2))
    return {gradient: coefficient for gradient, coefficient in found.items() if coefficient != 0}


def _defined(value: sp.Expr) -> sp.Expr:
    """An undefined value swallows the gradients beside it, and would read as no slope at all."""
    if value.has(sp.nan, sp.zoo):
        raise UnsupportedError("the weight's slope at y = x came out undefined. Write its singular part more simply.")
    return value


def collected(vector: sp.Expr) -> sp.Expr:
    return sp.Add(*(coefficient * gradient for gradient, coefficient in components(vector).items()))


def has_even_part(one_sided: sp.Expr) -> bool:
    return one_sided.has(sp.Abs) and not is_zero(one_sided + _reversed(one_sided))


def odd_part(one_sided: sp.Expr, function: sp.Expr) -> sp.Expr:
    if not one_sided.has(sp.Abs):
        return collected(one_sided)
    for form in (one_sided, in_basic_fields(one_sided)):
        linear = collected(form)
        if is_zero(form - _reversed(form) - 2 * linear):
            return linear
    if is_symmetric(function):
        return half_gradient(on_diagonal(function))
    raise UnsupportedError(
        f"in {shorten(formula_text(function))} the kinks of several fields meet, "
        "so the drift is not linear in their gradients. Make the weight symmetric, or use one max or min."
    )


def half_gradient(diagonal: sp.Expr) -> sp.Expr:
    """The odd slope of a symmetric function: moving both points together gives twice it."""
    return collected(gradient_of(diagonal) / 2)


def gradient_of(function: sp.Expr, *, whole_sums: bool = True) -> sp.Expr:
    """The gradient of a function of x. With `whole_sums`, a sum counts as one field, so its logarithm is seen."""
    if not function.has(x):
        return sp.S.Zero
    opens = function.is_Mul or function.is_Pow or isinstance(function, sp.exp)
    if isinstance(function, AppliedUndef | sp.Integral) or (whole_sums and not opens):
        return grad(function)
    return _chain_rule(function, [gradient_of(argument, whole_sums=whole_sums) for argument in function.args])


def in_basic_fields(vector: sp.Expr) -> sp.Expr:
    """Carry each gradient through to the fields themselves."""
    return vector.xreplace({node: gradient_of(node.args[0], whole_sums=False) for node in vector.atoms(grad)})


def one_sided_slope(function: sp.Expr) -> sp.Expr:
    if not function.has(y):
        return sp.S.Zero
    if isinstance(function, Step):
        raise UnsupportedError(f"cannot tell how the jump of {shorten(formula_text(function))} moves. Solve it for t.")
    if function.free_symbols.isdisjoint({x, t}):
        return gradient_of(on_diagonal(function))
    if function.is_Pow or isinstance(function, sp.log):
        whole_power = function.is_Pow and function.exp.is_Integer and function.exp > 0
        if not whole_power and is_zero(on_diagonal(function.args[0])):
            raise UnsupportedError(f"{shorten(formula_text(function))} has no expansion at y = x.")
    slopes = [one_sided_slope(argument) for argument in function.args]
    if isinstance(function, sp.Max | sp.Min | sp.Abs):
        return _slope_of_choice(function, slopes)
    return _chain_rule(function, slopes)


def _reversed(one_sided: sp.Expr) -> sp.Expr:
    return one_sided.xreplace({node: -node for node in one_sided.atoms(grad)})


def _chain_rule(function: sp.Expr, slopes: list[sp.Expr]) -> sp.Expr:
    values = [on_diagonal(argument) for argument in function.args]
    if function.is_Add:
        return sp.Add(*slopes)
    if function.is_Mul:
        return sp.Add(*(sp.Mul(*values[:index], part, *values[index + 1 :]) for index, part in enumerate(slopes)))
    if function.is_Pow:
        (base, exponent), (base_slope, exponent_slope) = values, slopes
        by_exponent = base**exponent * sp.log(base) * exponent_slope if exponent_slope != 0 else 0
        return exponent * base ** (exponent - 1) * base_slope + by_exponent
    if isinstance(function, sp.Max | sp.Min | sp.Abs):
        return _slope_of_choice(function, slopes)
    if isinstance(function, sp.Heaviside):
        return sp.S.Zero
    if isinstance(function, sp.lowergamma) and slopes[0] != 0:
        return grad(function)
    return sp.Add(*(on_diagonal(function.fdiff(index + 1)) * part for index, part in enumerate(slopes) if part != 0))


def _slope_of_choice(function: sp.Expr, slopes: list[sp.Expr]) -> sp.Expr:
    branches = [(on_diagonal(argument), part) for argument, part in zip(function.args, slopes, strict=True)]
    if isinstance(function, sp.Abs):
        branches.append((-branches[0][0], -branches[0][1]))
    sign = -1 if isinstance(function, sp.Min) else 1

    def choose(first: tuple[sp.Expr, sp.Expr], second: tuple[sp.Expr, sp.Expr]) -> tuple[sp.Expr, sp.Expr]:
        gap = sign * (first[0] - second[0])
        if is_zero(gap):
            return first[0], (first[1] + second[1] + sign * abs(first[1] - second[1])) / 2
        value = (sp.Max if sign > 0 else sp.Min)(first[0], second[0])
        return value, sp.Heaviside(gap) * first[1] + sp.Heaviside(-gap) * second[1]

    # Branches that tie at y = x meet first, or their kink would be lost behind a third.
    ties: list[list[tuple[sp.Expr, sp.Expr]]] = []
    for branch in branches:
        group = next((group for group in ties if is_zero(group[0][0] - branch[0])), None)
        if group is None:
            ties.append(group := [])
        group.append(branch)
    return reduce(choose, [reduce(choose, group) for group in ties])[1]
