"""Split a function of t at its jumps and kinks, so that nothing with a jump is ever differentiated."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import sympy as sp

from lapsym.spec.errors import UnsupportedError
from lapsym.spec.symbols import AtMost, Below, Step, on_diagonal, t, x, y
from lapsym.symbolic.probe import is_zero
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.tidy import tidy

MAX_PIECES = 100
SWITCHES = (Step, sp.Max, sp.Min, sp.Abs)


class Piece(NamedTuple):
    """`value` on low < t ≤ high. Where low and high depend on fields, that may be nowhere."""

    low: sp.Expr
    high: sp.Expr
    value: sp.Expr


Pieces = tuple[Piece, ...]


def split(function: sp.Expr, signs: Signs) -> Pieces:
    """The pieces on which the function is not zero. A switch that cannot be solved for t stays in the value."""
    found = tuple(islice(_split(Piece(sp.S.Zero, sp.oo, function), frozenset(), signs), MAX_PIECES + 1))
    if len(found) > MAX_PIECES:
        raise UnsupportedError(f"the weight has more than {MAX_PIECES} pieces between its jumps and kinks.")
    return tuple(piece for piece in found if piece.value != 0)


def reassemble(pieces: Pieces) -> sp.Expr:
    return sp.Add(*(value * Below(low, t) * (1 if high is sp.oo else AtMost(t, high)) for low, high, value in pieces))


def sign_regions(function: sp.Expr, signs: Signs) -> list[Piece] | None:
    """Intervals of t with the function's sign, 1 or -1, as their value. None if the roots are not known."""
    if sign := signs.known(function):
        return [Piece(sp.S.Zero, sp.oo, sp.Integer(sign))]
    if found := crossing(function, sp.S.Zero, signs):
        root, direction = tidy(found[0]), sp.Integer(found[1])
        return [Piece(sp.S.Zero, root, -direction), Piece(root, sp.oo, direction)]
    degree = sum(abs(power.exp) for power in function.atoms(sp.Pow) if power.exp.is_Rational)
    if degree > 12 or function.free_symbols != {t} or not function.is_polynomial(t):
        return None
    polynomial = sp.Poly(function, t)
    if not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        return None
    roots = sorted({root for root in polynomial.real_roots() if root > 0})
    if any(root.has(sp.CRootOf) for root in roots):
        return None
    return [
        Piece(low, high, sp.sign(function.subs(t, low + 1 if high is sp.oo else (low + high) / 2).evalf()))
        for low, high in pairwise([sp.S.Zero, *roots, sp.oo])
    ]


def crossing(function: sp.Expr, level: sp.Expr, signs: Signs) -> tuple[sp.Expr, int] | None:
    """Where a monotone chain of operations on t meets the level, and 1 if it rises there or -1 if it falls."""
    constant, rest = function.as_independent(t, as_Add=function.is_Add)
    if function.is_Add or function.is_Mul:
        if rest == function:
            return None
        if function.is_Add:
            return crossing(rest, level - constant, signs)
        inner, level, direction = rest, level / constant, signs.decide(constant)
    elif isinstance(function, sp.log):
        inner, level, direction = function.args[0], sp.exp(level), 1
    elif not function.is_positive:
        return None
    elif level.has(x, y) and signs.decide(level) is None:
        # The level may be met in some places and not in others.
        return (sp.Max(level, 0), 1) if function == t else None
    elif not signs.assume_positive(level):
        return sp.S.Zero, 1
    elif function == t:
        return level, 1
    elif isinstance(function, sp.exp):
        inner, level, direction = function.args[0], sp.log(level), 1
    elif function.is_Pow and function.base.is_positive and not function.exp.has(t):
        inner, level, direction = function.base, level ** (1 / function.exp), signs.decide(function.exp)
    else:
        return None
    found = crossing(inner, level, signs) if direction else None
    return (found[0], found[1] * direction) if found and direction else None


def overlap(first: Piece, second: Piece, signs: Signs) -> tuple[sp.Expr, sp.Expr] | None:
    """The interval that two pieces share, or None if there is surely none."""
    lows = [end for low in (first.low, second.low) for end in (low.args if isinstance(low, sp.Max) else [low])]
    highs = [end for high in (first.high, second.high) for end in (high.args if isinstance(high, sp.Min) else [high])]
    if any(high is not sp.oo and signs.known(high - low) in (0, -1) for low in lows for high in highs):
        return None
    return _extreme(sp.Max, first.low, second.low, signs), _extreme(sp.Min, first.high, second.high, signs)


def clamped(piece: Piece, signs: Signs) -> Piece:
    """The piece with limits that can be integrated between, also where the fields make it empty."""
    return piece._replace(high=_extreme(sp.Max, piece.low, piece.high, signs))


def _extreme(choose: type, first: sp.Expr, second: sp.Expr, signs: Signs) -> sp.Expr:
    sign = 1 if first is sp.oo else -1 if second is sp.oo else signs.known(first - second)
    if sign is None:
        return choose(first, second)
    return first if (sign >= 0) == (choose is sp.Max) else second


def _split(piece: Piece, unsolved: frozenset[sp.Expr], signs: Signs) -> Iterator[Piece]:
    switches = (node for node in sp.postorder_traversal(piece.value) if isinstance(node, SWITCHES) and node.has(t))
    switch = next((node for node in switches if node not in unsolved), None)
    if switch is None:
        yield piece
        return
    gap, above, below = _branches(switch)
    # Two branches that agree at y = x for every t make a kink in y, and none in t.
    tied = gap.has(y) and is_zero(on_diagonal(gap))
    regions = None if tied else sign_regions(gap, signs)
    if regions is None:
        yield from _split(piece, unsolved | {switch}, signs)
        return
    for region in regions:
        if shared := overlap(piece, region, signs):
            value = piece.value.xreplace({switch: above if region.value > 0 else below})
            yield from _split(Piece(*shared, value), unsolved, signs)


def _branches(switch: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """A function, and what the switch equals where that is positive and where it is negative."""
    if isinstance(switch, Step):
        return switch.args[1] - switch.args[0], sp.S.One, sp.S.Zero
    if isinstance(switch, sp.Abs):
        return switch.args[0], switch.args[0], -switch.args[0]
    first, second, *others = switch.args
    gap = first - second if isinstance(switch, sp.Max) else second - first
    return gap, switch.func(first, *others), switch.func(second, *others)
