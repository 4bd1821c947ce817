"""Run the engine on a construction, and keep everything that it computed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from lapsym.spec.errors import InputError, UnsupportedError, shorten
from lapsym.spec.lower import Statistic, Weight
from lapsym.spec.symbols import k, on_diagonal
from lapsym.symbolic.expand import Expansion
from lapsym.symbolic.operator import Operator, operator_from_moments
from lapsym.symbolic.signs import NeedsPositive, Signs, positive_twins, seam_condition
from lapsym.symbolic.statistics import Statistics
from lapsym.symbolic.tidy import varying_part
from lapsym.typeset.formula import formula_text


@dataclass(frozen=True)
class Derivation:
    weight: Weight
    statistics: Statistics
    expansion: Expansion
    operator: Operator
    conditions: tuple[sp.Rel, ...]
    # Gives an expression the positive parameters that the derivation came to need.
    typed: Callable[[sp.Expr], sp.Expr]


def run_engine(weight: Weight) -> Derivation:
    positive: set[sp.Symbol] = set()
    while True:
        try:
            return _attempt(weight, positive_twins(positive))
        except NeedsPositive as request:
            positive |= request.parameters


def _attempt(weight: Weight, twins: dict[sp.Symbol, sp.Symbol]) -> Derivation:
    def typed(expression: Any) -> Any:
        return expression.xreplace(twins)

    signs, parts = Signs(), weight.parts
    written = (typed(parts["kernel"]), typed(parts["bandwidth"])) if "kernel" in parts else None
    statistics = Statistics(weight.dimension, signs, written)
    for item in weight.statistics:
        statistics.add(Statistic(item.name, item.kind, None if item.source is None else typed(item.source)))
    rate = statistics.substitute(typed(weight.rate))
    for key in ("r", "omega", "row", "column", "rate"):
        value = rate if key == "rate" else on_diagonal(statistics.substitute(typed(parts.get(key, sp.S.One))))
        if not signs.assume_positive(value):
            raise InputError(f"{key} must be positive, and it tends to {shorten(formula_text(value))}.")
    expansion = statistics.expand(typed(weight.expression))
    first, *others = expansion.terms
    as_written = written and rate == 1 and not others and not first.term.changes_shape
    operator = operator_from_moments(
        expansion.mass / rate,
        expansion.spread,
        expansion.pulls,
        expansion.terms_spread,
        first.radius if as_written else None,
    )
    if not statistics.constants and sp.Tuple(operator.log_q_slope, varying_part(operator.speed)).has(k):
        raise UnsupportedError("rowsum(x) grows like k, so this weight keeps changing shape as n grows. Use degree(x).")
    # Where two branches of a max are equal, the formula for either side does not hold.
    seams = dict.fromkeys(
        seam_condition(step.args[0], signs) for step in sorted(operator.log_q_slope.atoms(sp.Heaviside), key=str)
    )
    positives = [sp.Gt(symbol, 0, evaluate=False) for symbol in sorted(twins.values(), key=str)]
    return Derivation(weight, statistics, expansion, operator, (*positives, *signs.conditions, *seams), typed)
