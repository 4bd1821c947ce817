"""Decide signs, and keep the conditions on parameters that a derivation comes to need."""

from dataclasses import dataclass, field

import sympy as sp

from lapsym.spec.symbols import m, x, y
from lapsym.symbolic.probe import approximate, random_points
from lapsym.symbolic.tidy import tidy, tidy_exponent

_AT_LEAST_ONE = {m: 1 + sp.Dummy(nonnegative=True)}


class NeedsPositive(Exception):
    """Start again with these parameters positive, which lets SymPy take their roots and order them."""

    def __init__(self, parameters: set[sp.Symbol]) -> None:
        self.parameters = parameters


def positive_twins(parameters: set[sp.Symbol]) -> dict[sp.Symbol, sp.Symbol]:
    return {symbol: sp.Symbol(symbol.name, positive=True) for symbol in parameters}


@dataclass
class Signs:
    """`conditions` are stated with the result. `facts` hold anyway. Both are inequalities."""

    conditions: list[sp.Rel] = field(default_factory=list)
    facts: list[sp.Rel] = field(default_factory=list)
    # Sums that are positive for a reason that their formula does not show, such as the row sum of positive weights.
    positives: set[sp.Expr] = field(default_factory=set)

    def known(self, expression: sp.Expr) -> int | None:
        """1, 0 or -1 where that follows from what is assumed so far."""
        if expression.is_Rational:
            return int(sp.sign(expression))
        if expression in self.positives:
            return 1
        if expression.has(y) and self._takes_both_signs(expression):
            return None
        for form in (expression, tidy(expression)):
            for variant in self._variants(form):
                if variant.is_zero:
                    return 0
                if variant.is_extended_positive or variant.is_extended_negative:
                    return 1 if variant.is_extended_positive else -1
        if form in self.positives:
            return 1
        if form.is_Mul:
            signs = [self.known(factor) for factor in form.args]
            return None if None in signs else int(sp.prod(signs))
        return 1 if form.is_Pow and self.known(form.base) == 1 else None

    def _takes_both_signs(self, expression: sp.Expr) -> bool:
        """A shortcut: two examples settle this much sooner than a failed proof does."""
        gaps = [relation.gts - relation.lts for relation in [*self.facts, *self.conditions]] + [m - 1]
        gaps = [gap for gap in gaps if gap.free_symbols & expression.free_symbols]
        points = random_points(sp.Tuple(expression, *gaps), 40)
        values = [approximate(expression, at) for at in points if all(approximate(gap, at) > 0 for gap in gaps)]
        return any(value > 1e-9 for value in values) and any(value < -1e-9 for value in values)

    def _variants(self, expression: sp.Expr) -> list[sp.Expr]:
        """The expression, with each inequality built into its symbols."""
        variants, slack = [expression, expression.xreplace(_AT_LEAST_ONE)], sp.Dummy(positive=True)
        for relation in [*self.facts, *self.conditions]:
            if expression.has(relation.lhs):
                bound = relation.rhs + slack if relation.rel_op == ">" else relation.rhs - slack
                variants.append(tidy_exponent(expression.xreplace({relation.lhs: bound})))
        return variants

    def decide(self, expression: sp.Expr) -> int | None:
        """The sign, taking parameters to be positive where that settles it."""
        sign = self.known(expression)
        unsigned = _unsigned(expression) if sign is None else set()
        if unsigned and self.known(expression.xreplace(positive_twins(unsigned))) is not None:
            raise NeedsPositive(unsigned)
        return sign

    def assume_positive(self, expression: sp.Expr) -> bool:
        """Make `expression > 0` a condition of the result, unless it always holds. False if it never can."""
        sign = self.known(expression)
        if sign is not None or expression.xreplace(_AT_LEAST_ONE).is_nonpositive:
            return sign == 1
        doubtful = _doubtful_part(expression, self)
        if (unsigned := _unsigned(doubtful)) and self.known(doubtful.xreplace(positive_twins(unsigned))) == 1:
            raise NeedsPositive(unsigned)
        condition = positive_condition(doubtful.xreplace({y: x}), self)
        if condition not in self.conditions:
            self.conditions.append(condition)
        return True


def _unsigned(expression: sp.Expr) -> set[sp.Symbol]:
    """Parameters of unknown sign, but for those that only occur in the exponent of something positive."""
    if expression.is_Symbol:
        return {expression} if expression.is_real and not expression.is_positive else set()
    return set() if expression.is_positive else set().union(*map(_unsigned, expression.args))


def _doubtful_part(expression: sp.Expr, signs: Signs) -> sp.Expr:
    return sp.Mul(*(factor for factor in sp.Mul.make_args(tidy(expression)) if signs.known(factor) != 1))


def positive_condition(expression: sp.Expr, signs: Signs) -> sp.Rel:
    """`expression > 0` in its plainest form: ν > m/2 + 1, not 2ν − m − 2 > 0."""
    positive = _doubtful_part(expression, signs)
    for symbol in sorted(positive.free_symbols - {x}, key=lambda symbol: (symbol == m, symbol.name)):
        constant, linear = tidy_exponent(positive).as_independent(symbol, as_Add=True)
        slope = linear / symbol
        if slope.is_Rational:
            return sp.Rel(symbol, tidy_exponent(-constant / slope), ">" if slope > 0 else "<", evaluate=False)
    return sp.Gt(positive, 0, evaluate=False)


def seam_condition(gap: sp.Expr, signs: Signs) -> sp.Rel:
    """`gap ≠ 0`, written the same way for either sign."""
    relation = positive_condition(-gap if gap.could_extract_minus_sign() else gap, signs)
    constant, rest = relation.lhs.as_coeff_Add()
    return sp.Ne(rest, relation.rhs - constant, evaluate=False)
