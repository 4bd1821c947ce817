"""Put a result in the form that a mathematician would write: one power of each factor, and factored constants.

``sympy.simplify`` is slow, may not end, and expands what should stay factored.
"""

from collections import defaultdict
from functools import lru_cache

import sympy as sp

from lapsym.spec.symbols import Step, m, t, x, y

Powers = dict[sp.Expr, sp.Expr]

_LARGEST_SHIFT = 20


@lru_cache(maxsize=4096)
def tidy(expression: sp.Expr) -> sp.Expr:
    powers = dict(_powers(sp.sympify(expression)))
    differences = [base for base in powers if base.is_Add and powers[base].is_odd and _has_minus(base)]
    if powers.get(sp.S.NegativeOne, sp.S.Zero).is_odd and differences:
        # 1/(2 − m), not −1/(m − 2).
        power = powers.pop(differences[0])
        powers = _merge(powers, {-differences[0]: power, sp.S.NegativeOne: -powers[sp.S.NegativeOne]})
    return _assemble(powers)


def _has_minus(total: sp.Expr) -> bool:
    return any(term.could_extract_minus_sign() for term in total.args)


def varying_part(expression: sp.Expr) -> sp.Expr:
    """The expression without the factors that are the same all over the manifold."""
    return _assemble({base: power for base, power in _powers(expression).items() if base.has(x, y) or power.has(x, y)})


@lru_cache(maxsize=4096)
def tidy_exponent(exponent: sp.Expr) -> sp.Expr:
    """2 − 2α + (m+2)β: expanded, then gathered by parameter."""
    if exponent.is_Atom or not _is_small(exponent):
        return exponent
    if exponent.has(sp.Integral, t) or any(
        power.base.is_Add and power.exp.is_negative for power in exponent.atoms(sp.Pow)
    ):
        return tidy(exponent)
    return _gathered(sp.expand(exponent, power_base=False, power_exp=False, log=False))


def _gathered(total: sp.Expr) -> sp.Expr:
    gathered: Powers = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(total):
        coefficient, rest = term.as_independent(*(term.free_symbols - {m}), as_Add=False)
        gathered[rest] += coefficient
    return sp.Add(*(coefficient * rest for rest, coefficient in gathered.items()))


def _is_small(expression: sp.Expr) -> bool:
    """Whether expanding or factoring it is sure to be quick."""
    degree = sum(abs(power.exp) for power in expression.atoms(sp.Pow) if power.exp.is_Rational)
    return bool(degree <= 40 and len(expression.atoms(sp.Add)) <= 16 and len(expression.free_symbols) <= 6)


def _assemble(powers: Powers) -> sp.Expr:
    return sp.Mul(*(base**exponent for base, exponent in powers.items()))


def _merge(*factors: Powers) -> Powers:
    merged: Powers = defaultdict(lambda: sp.S.Zero)
    for powers in factors:
        for base, exponent in powers.items():
            merged[base] += exponent
    exponents = {base: tidy_exponent(exponent) for base, exponent in merged.items() if base != 1}
    return {base: exponent for base, exponent in exponents.items() if exponent != 0}


@lru_cache(maxsize=8192)
def _powers(expression: sp.Expr) -> Powers:
    if expression.is_Rational and expression != 0:
        sign = {sp.S.NegativeOne: sp.S.One} if expression < 0 else {}
        return _merge(sign, {sp.Integer(abs(expression.p)): sp.S.One}, {sp.Integer(expression.q): sp.S.NegativeOne})
    if expression.is_Mul:
        return _merge(*map(_powers, expression.args))
    if expression.is_Pow:
        return _raised(_powers(expression.base), expression.exp)
    if expression.is_Add:
        return _sum(expression)
    if isinstance(expression, sp.exp):
        return _merge(*map(_exponential, sp.Add.make_args(expression.args[0])))
    if isinstance(expression, sp.gamma):
        return _gamma(tidy_exponent(expression.args[0]))
    if isinstance(expression, Step | sp.Max | sp.Min | sp.Abs | sp.log | sp.sin | sp.cos | sp.tanh | sp.erf):
        arguments = tuple(map(tidy, expression.args))
        expression = expression if arguments == expression.args else expression.func(*arguments)
    return {expression: sp.S.One}


def _exponential(term: sp.Expr) -> Powers:
    exponent, logarithm = term.as_independent(sp.log, as_Add=False)
    is_power = isinstance(logarithm, sp.log) and logarithm.args[0].is_positive and not exponent.has(t)
    return _raised(_powers(logarithm.args[0]), exponent) if is_power else {sp.E: term}


def _raised(powers: Powers, exponent: sp.Expr) -> Powers:
    """(a b)^c = a^c b^c holds for a whole c, or a positive a."""
    if not exponent.is_Rational:
        # (9/10)^m stays in one piece.
        numbers = {base: power for base, power in powers.items() if base.is_Integer and base > 0 and power.is_Integer}
        powers = {base: powers[base] for base in powers if base not in numbers} | {_assemble(numbers): sp.S.One}
    free = {base: power for base, power in powers.items() if exponent.is_Integer or base.is_positive}
    bound = _assemble({base: power for base, power in powers.items() if base not in free})
    return _merge({base: power * exponent for base, power in free.items()}, {bound: exponent})


def _gamma(argument: sp.Expr) -> Powers:
    """Shift to one argument for each family Γ(a + n), so that ratios cancel."""
    number, rest = argument.as_coeff_Add()
    shift = sp.floor(number) - (1 if rest.is_negative else 0)
    if argument.is_number or abs(shift) > _LARGEST_SHIFT:
        return {sp.gamma(argument): sp.S.One}
    start = argument - shift
    steps = [start + index for index in range(shift)] + [1 / (start - index - 1) for index in range(-shift)]
    return _merge({sp.gamma(start): sp.S.One}, *map(_powers, steps))


def _is_rational_constant(base: sp.Expr, exponent: sp.Expr) -> bool:
    return bool(exponent.is_Integer and not base.has(x, y, t, sp.Function, sp.Integral) and _is_polynomial(base))


def _is_polynomial(base: sp.Expr) -> bool:
    return all(power.exp.is_Integer for power in base.atoms(sp.Pow))


@lru_cache(maxsize=4096)
def _factored(constant: sp.Expr) -> Powers:
    if constant.is_Rational:
        return _powers(constant)
    factors = []
    for part in sp.Mul.make_args(sp.factor(constant) if _is_small(constant) else constant):
        base, power = part.as_base_exp()
        if base.is_Add and base.could_extract_minus_sign():
            # One sign for a difference and its negative, so that they cancel.
            factors.append({sp.S.NegativeOne: power})
            base = -base
        factors.append(_powers(part) if part.is_Rational else {_gathered(base): power})
    return _merge(*factors)


def _sum(expression: sp.Expr) -> Powers:
    """Add the coefficients of like terms, then take out what all the terms share."""
    like: Powers = defaultdict(lambda: sp.S.Zero)
    for term in expression.args:
        powers = _powers(term)
        constant = {base: power for base, power in powers.items() if _is_rational_constant(base, power)}
        # The whole part of a root's exponent, as in 2^(3/2), comes out again when it is assembled.
        number, rest = _assemble({base: powers[base] for base in powers if base not in constant}).as_coeff_Mul()
        like[rest] += number * _assemble(constant)
    factored = {rest: _factored(coefficient) for rest, coefficient in like.items()}
    terms = [_merge(powers, _powers(rest)) for rest, powers in factored.items() if sp.S.Zero not in {rest, *powers}]
    if len(terms) < 2:
        return terms[0] if terms else {sp.S.Zero: sp.S.One}
    shared = {}
    for base in {base for term in terms for base in term if not base.is_Rational and base is not sp.E}:
        first, *others = (term.get(base, sp.S.Zero) for term in terms)
        gaps = [tidy_exponent(other - first) for other in others]
        if all(gap.is_Rational for gap in gaps):
            shared[base] = first + min(0, *gaps)
    rest = sp.Add(*(_assemble(_merge(term, {base: -power for base, power in shared.items()})) for term in terms))
    content, rest = rest.primitive()
    if all(term.could_extract_minus_sign() for term in sp.Add.make_args(rest)):
        content, rest = -content, -rest
    return _merge(shared, _powers(content), {rest: sp.S.One})
