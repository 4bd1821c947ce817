"""Write a weight as a sum of terms A(x, y) K(t / R(x, y)), with a fixed K wherever that can be done."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import sympy as sp

from lapsym.spec.symbols import t, x, y
from lapsym.symbolic.pieces import Piece, Pieces, split
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.tidy import tidy, varying_part

_MAX_SCALES = 8


@dataclass(frozen=True)
class Term:
    amplitude: sp.Expr
    bandwidth: sp.Expr
    kernel: Pieces

    @property
    def changes_shape(self) -> bool:
        """Whether the kernel itself depends on the points, not only its height and width."""
        return any(part.has(x, y) for piece in self.kernel for part in piece)


def as_terms(function: sp.Expr, signs: Signs) -> list[Term]:
    """One term for each summand if all of those have a fixed shape, and else one term for the whole."""
    whole = _as_term(split(function, signs))
    factor, rest = function.as_independent(t, as_Add=False)
    if not (whole.changes_shape and rest.is_Add):
        return [whole]
    summands = (_as_term(split(factor * summand, signs)) for summand in rest.args)
    fixed = list(takewhile(lambda term: not term.changes_shape, summands))
    return fixed if len(fixed) == len(rest.args) else [whole]


def _as_term(pieces: Pieces) -> Term:
    for scale in list(dict.fromkeys(_scales(pieces)))[:_MAX_SCALES]:
        values = [tidy(piece.value.xreplace({t: scale * t})) for piece in pieces]
        amplitude = varying_part(values[0].as_independent(t, as_Add=False)[0]) if values else sp.S.One
        kernel = tuple(
            Piece(tidy(low / scale), high if high is sp.oo else tidy(high / scale), tidy(value / amplitude))
            for (low, high, _), value in zip(pieces, values, strict=True)
        )
        term = Term(amplitude, scale, kernel)
        if not term.changes_shape:
            return term
    return Term(sp.S.One, sp.S.One, pieces)


def _scales(pieces: Pieces) -> Iterator[sp.Expr]:
    """Lengths that t is measured against."""
    yield sp.S.One
    for piece in pieces:
        yield from (varying_part(end) for end in (piece.high, piece.low) if end.has(x, y))
        for node in (node for node in sp.preorder_traversal(piece.value) if isinstance(node, sp.Expr)):
            coefficient, varying = node.as_independent(t, as_Add=False) if node.is_Mul else (sp.S.One, node)
            base, exponent = varying.as_base_exp()
            if base == t and varying_part(coefficient).is_positive and coefficient.has(x, y) and not exponent.has(t):
                yield varying_part(varying_part(coefficient) ** (-1 / exponent))
