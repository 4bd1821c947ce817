"""Check that a kernel's moments exist. Integrating first would return a finite number for a divergent one."""

import math
from dataclasses import dataclass

import sympy as sp

from lapsym.spec.errors import InputError, NoLimitError, UnsupportedError, shorten
from lapsym.spec.symbols import Step, t, x
from lapsym.symbolic.growth import growth
from lapsym.symbolic.pieces import Piece, Pieces, overlap, sign_regions
from lapsym.symbolic.probe import approximate, random_points
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.tidy import tidy_exponent
from lapsym.typeset.formula import formula_text

_SCAN = [index / 100 for index in range(1, 100)]


@dataclass(frozen=True)
class Regularity:
    bounded: bool
    # The a for which the tail beyond distance 1/h holds a share h^a of the second moment, if it falls like a power.
    tail_order: sp.Expr | None


def check_convergence(pieces: Pieces, dimension: sp.Expr, signs: Signs) -> Regularity:
    """Raise unless M₀ and M₂ converge absolutely. Conditions on parameters go to `signs`."""
    bounded, tail_order = True, None
    for piece in pieces:
        for point, side in _singular_points(piece, signs):
            near = piece.value.xreplace({t: point * (1 + side / t) if point != 0 else 1 / t})
            if _is_plainly_bounded(near, signs):
                continue
            allowed = dimension if point == 0 else sp.S.One
            power = _require_below(
                near,
                allowed,
                piece,
                f"the row sum diverges at t = {formula_text(point)}",
                signs,
                not point.free_symbols - {x},
            )
            bounded &= signs.known(power) in (0, -1) and not (power == 0 and near.has(sp.log))
        if piece.high is sp.oo:
            power = _require_below(piece.value, -dimension - 2, piece, "the second moment diverges", signs)
            tail_order = tail_order if power.is_infinite else tidy_exponent(-power - dimension - 2)
    return Regularity(bounded, tail_order)


def takes_negative_values(pieces: Pieces) -> bool | None:
    """None where that may depend on a parameter."""
    doubtful = [piece for piece in pieces if not piece.value.is_nonnegative]
    parameters = sp.Tuple(*(part for piece in doubtful for part in piece)).free_symbols - {t, x}
    negative = any(value < -1e-12 for piece in doubtful for value in _scan(piece.value, piece, 6))
    return None if parameters and (negative or not all(symbol.is_positive for symbol in parameters)) else negative


def _is_plainly_bounded(function: sp.Expr, signs: Signs) -> bool:
    """Term by term, since the order of a sum is hard to find where its terms cancel."""
    if not function.is_Add or function.has(sp.log):
        return False
    powers = (growth(term, signs) for term in function.args)
    return all(power is not None and signs.known(power) in (0, -1) for power in powers)


def _require_below(
    function: sp.Expr, bound: sp.Expr, piece: Piece, failure: str, signs: Signs, surely_there: bool = True
) -> sp.Expr:
    power, shown = growth(function, signs), shorten(formula_text(piece.value))
    if power is not None and (power is -sp.oo or (power is not sp.oo and signs.assume_positive(bound - power))):
        return power
    # A logarithm decides the borderline case, a switch leaves only an upper bound, and a piece may be empty.
    doubtful = not surely_there or (piece.high is not sp.oo and signs.known(piece.high - piece.low) != 1)
    if power is None or doubtful or function.has(Step, sp.Max, sp.Min) or (power == bound and function.has(sp.log)):
        raise UnsupportedError(
            f"cannot tell whether {failure} for {shown}. A cut-off such as (t < 5), "
            "or values for the parameters, may settle it."
        )
    mend = "The weight must fall faster than t^−(m+2), or have a cut-off such as (t < 1)."
    raise NoLimitError(f"{failure} for {shown}. {mend if 'second' in failure else 'Make the weight bounded there.'}")


def _singular_points(piece: Piece, signs: Signs) -> set[tuple[sp.Expr, int]]:
    """Points where the value may be infinite, each with a side from which the piece reaches it."""
    points = set()
    for node in sp.preorder_traversal(piece.value):
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            base, needs_positive, has_pole = node.base, not node.exp.is_Integer, signs.known(node.exp) != 1
        elif isinstance(node, sp.log | sp.gamma):
            base, needs_positive, has_pole = node.args[0], True, True
        else:
            continue
        if not base.has(t):
            continue
        if has_pole and piece.low == 0:
            points.add((sp.S.Zero, 1))
        regions = sign_regions(base.args[0] if isinstance(base, sp.Abs) else base, signs)
        if regions is None:
            values = _scan(base, piece)
            if (
                values
                and (has_pole or needs_positive)
                and not min(values) > (1e-3 * abs(values[0]) if has_pole else -1e-12)
            ):
                raise UnsupportedError(f"cannot tell where {shorten(formula_text(node))} is real and finite.")
            continue
        for region in regions:
            if shared := overlap(piece, region, signs):
                if needs_positive and region.value < 0:
                    raise InputError(
                        f"{shorten(formula_text(node))} is not real for {formula_text(shared[0])} < t < "
                        f"{formula_text(shared[1])}. Multiply it by a cut-off such as (t < 1)."
                    )
                ends = [
                    (end, side) for end, side in ((region.low, 1), (region.high, -1)) if _reaches(piece, end, signs)
                ]
                points |= {(end, side) for end, side in ends if has_pole and end not in (0, sp.oo)}
    return points


def _reaches(piece: Piece, point: sp.Expr, signs: Signs) -> bool:
    """False only if the point surely lies outside the piece and its ends."""
    if point is sp.oo:
        return False
    return signs.known(point - piece.low) != -1 and (piece.high is sp.oo or signs.known(piece.high - point) != -1)


def _scan(function: sp.Expr, piece: Piece, settings: int = 1) -> list[float]:
    """Values across the piece, at some settings of the fields and parameters."""
    found, parts = [], sp.Tuple(function, *piece)
    for values in random_points(parts, settings if parts.free_symbols - {t} else 1):
        low, high = approximate(piece.low, values), approximate(piece.high, values)
        distances = [low + (3 * share / (1 - share) if math.isinf(high) else share * (high - low)) for share in _SCAN]
        found += [approximate(function, values | {t: distance}) for distance in distances if low < high]
    return found
