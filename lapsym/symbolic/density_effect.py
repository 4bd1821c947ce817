"""One plain sentence on what the density does to the walk."""

from itertools import groupby

import sympy as sp

from lapsym.spec.symbols import m, x
from lapsym.symbolic.potential import partial_derivatives
from lapsym.symbolic.signs import Signs, positive_condition
from lapsym.symbolic.tidy import tidy
from lapsym.typeset.document import Inline, Sentence, joined

_EFFECTS = {1: "drifts towards dense regions", 0: "has no drift from the density", -1: "drifts away from dense regions"}
_LAST_DIMENSION = 60


def density_effect(log_q_slope: sp.Expr, signs: Signs) -> Sentence:
    coefficients, fields = partial_derivatives(log_q_slope)
    exponent = tidy(
        sp.Add(*(slope * name for name, slope in coefficients.items() if name.name == "p")).xreplace(fields)
    )
    others = any(name.name != "p" for name in coefficients)
    opening = "With the other fields held fixed, the walk " if others else "The walk "
    sign = signs.known(exponent)
    if sign is not None:
        return (opening + _EFFECTS[sign] + ".",)
    if cases := _by_dimension(exponent):
        return (opening, *joined(cases), ".")
    if exponent.has(sp.Integral, sp.lowergamma, sp.Heaviside):
        return (opening + "drifts towards dense regions where $q$ grows with $p$, and away from them where it falls.",)
    if exponent.is_nonnegative or exponent.is_nonpositive:
        return (
            f"{opening}{_EFFECTS[1 if exponent.is_nonnegative else -1]}, unless ",
            sp.Eq(exponent, 0, evaluate=False),
            ".",
        )
    word = "where" if exponent.has(x) else "when"
    towards, away = positive_condition(exponent, signs), positive_condition(-exponent, signs)
    return (f"{opening}{_EFFECTS[1]} {word} ", towards, f", and away from them {word} ", away, ".")


def _by_dimension(exponent: sp.Expr) -> list[Inline]:
    if exponent.free_symbols != {m} or not exponent.is_rational_function(m):
        return []
    values = {dimension: exponent.subs(m, dimension) for dimension in range(1, _LAST_DIMENSION + 1)}
    far = exponent.subs(m, 10**9)
    if not all(value.is_real for value in values.values()) or sp.sign(far) != sp.sign(values[_LAST_DIMENSION]):
        return []
    cases: list[Inline] = []
    for sign, run in groupby(values, lambda dimension: int(sp.sign(values[dimension]))):
        first, *rest = run
        span = (
            f"m = {first}"
            if not rest
            else f"m ≥ {first}"
            if rest[-1] == _LAST_DIMENSION
            else f"{first} ≤ m ≤ {rest[-1]}"
        )
        cases.append(f"{_EFFECTS[sign]} when ${span}$")
    return cases
