"""The engine: the moments of one step of the walk, for any isotropic weight."""

import math
from dataclasses import dataclass

import sympy as sp

from lapsym.spec.errors import InputError, NoLimitError, UnsupportedError, shorten
from lapsym.spec.symbols import Step, grad, m, on_diagonal, p, t, x, y
from lapsym.symbolic import ball
from lapsym.symbolic.convergence import Regularity, check_convergence, takes_negative_values
from lapsym.symbolic.moments import radial_moment
from lapsym.symbolic.pieces import split
from lapsym.symbolic.probe import value_of
from lapsym.symbolic.shape import moment_slope
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.slopes import Slope, collected, slope
from lapsym.symbolic.terms import Term, as_terms
from lapsym.symbolic.tidy import tidy, varying_part
from lapsym.typeset.formula import formula_text

_BOUND = sp.Symbol("t'", positive=True)


@dataclass(frozen=True)
class ExpandedTerm:
    """A term with the values at y = x that the moments of the ball need."""

    term: Term
    amplitude: sp.Expr
    radius: sp.Expr
    zeroth: sp.Expr
    second: sp.Expr
    # The slope of log A, with that of log M₂ where the kernel changes shape.
    mass_slope: Slope
    radius_slope: Slope
    regularity: Regularity
    signed: bool | None


@dataclass(frozen=True)
class Expansion:
    """W = factor · core, the core as a sum of terms, and the moments of a step in units of h^m, h^(m+2) and h^(m+2)."""

    factor: sp.Expr
    core: sp.Expr
    factor_slope: Slope
    terms: tuple[ExpandedTerm, ...]
    mass: sp.Expr
    spread: sp.Expr
    # The first moment over the second, as two vectors: from the density and the factor, and from the terms.
    pulls: tuple[sp.Expr, sp.Expr]
    # The second moment without the density and the factor.
    terms_spread: sp.Expr

    @property
    def kinked(self) -> bool:
        slopes = [self.factor_slope, *(s for term in self.terms for s in (term.mass_slope, term.radius_slope))]
        return any(found.kinked for found in slopes)


def expand(
    weight: sp.Expr, dimension: sp.Expr, signs: Signs, written: tuple[sp.Expr, sp.Expr] | None = None
) -> Expansion:
    """`written` is the kernel and bandwidth as the user gave them, to be kept if the weight is a multiple of them."""
    _refuse_jumps_in_fields(weight)
    factor, core = weight.as_independent(t, as_Add=False)
    # A statistic's moment inside the core integrates over a t of its own, which must not be rescaled with the distance.
    core = core.xreplace({moment: moment.xreplace({t: _BOUND}) for moment in core.atoms(sp.Integral)})
    outside, inside = written[0].xreplace({t: t / written[1]}).as_independent(t, as_Add=False) if written else (1, None)
    if written and inside == core and outside != 0:
        factor, terms = factor / outside, [Term(sp.S.One, written[1], split(written[0], signs))]
    else:
        terms = as_terms(core, signs)
    if weight == 0 or not any(term.kernel for term in terms):
        raise InputError("the weight is zero at every distance t > 0, so the graph has no edges.")
    expanded = tuple(_expand_term(term, core, dimension, signs) for term in terms if term.kernel)
    # A factor at one end must not pass through zero, even if the other end's cancels it at y = x.
    signs.assume_positive(varying_part(factor.as_independent(y, as_Add=False)[0]))
    height, factor_slope = tidy(on_diagonal(factor)), _log_slope(factor)
    masses, spreads = (_moments(expanded, order, dimension) for order in (0, 2))
    mass, spread = tidy(sp.Add(*masses)), tidy(sp.Add(*spreads))
    _require_positive(height, mass, spread, expanded, signs)
    shared = _pull(grad(p) / p + factor_slope.odd, sp.S.Zero, sp.S.One, dimension)
    own = sp.Add(
        *(
            tidy(part / spread) * _pull(term.mass_slope.odd, term.radius_slope.odd, term.radius, dimension)
            for term, part in zip(expanded, spreads, strict=True)
        )
    )
    scale = ball.ball_moments().area.subs(m, dimension) * p * height
    return Expansion(
        factor,
        core,
        factor_slope,
        expanded,
        tidy(scale * mass),
        tidy(scale * spread),
        (collected(shared), collected(own)),
        spread,
    )


def _refuse_jumps_in_fields(weight: sp.Expr) -> None:
    for step in sorted(weight.atoms(Step), key=str):
        if step.has(x, y) and not step.has(t):
            raise UnsupportedError(
                f"{shorten(formula_text(step, points=True))} jumps as the points move, so the weight has no "
                "expansion at y = x. Only jumps in t are allowed; max and min are fine."
            )


def _log_slope(function: sp.Expr) -> Slope:
    found, value = slope(function), on_diagonal(function)
    if tidy(value) == 0:
        raise UnsupportedError(
            f"{shorten(formula_text(function))} vanishes at y = x, so the row sums are of lower order."
        )
    return Slope(found.one_sided / value, collected(found.odd / value), found.kinked)


def _expand_term(term: Term, core: sp.Expr, dimension: sp.Expr, signs: Signs) -> ExpandedTerm:
    radius = tidy(on_diagonal(term.bandwidth))
    if not signs.assume_positive(radius):
        raise InputError(f"the bandwidth must be positive at y = x, and it is {shorten(formula_text(radius))}.")
    # At y = x a kernel that changes shape is often a fixed one again, whose moments are pure numbers.
    parts = as_terms(on_diagonal(core), signs) if term.changes_shape else [Term(sp.S.One, sp.S.One, term.kernel)]
    pieces = tuple(piece for part in parts for piece in part.kernel)
    if not pieces:
        raise UnsupportedError(f"{shorten(formula_text(core))} vanishes at y = x, so the row sums are of lower order.")
    if len(pieces) == 1 and pieces[0].high is not sp.oo and not (pieces[0].high - pieces[0].low).has(x):
        signs.assume_positive(pieces[0].high - pieces[0].low)
    regularity = check_convergence(pieces, dimension, signs)
    zeroth, second = (
        tidy(
            sp.Add(
                *(part.amplitude * part.bandwidth**order * radial_moment(part.kernel, order, signs) for part in parts)
            )
        )
        for order in (dimension, dimension + 2)
    )
    mass_slope = _log_slope(term.amplitude)
    if term.changes_shape and second != 0:
        found = moment_slope(core, term.kernel, second, dimension, signs)
        mass_slope = Slope(found.one_sided / second, collected(found.odd / second), found.kinked)
    amplitude = tidy(on_diagonal(term.amplitude))
    signed = takes_negative_values(
        tuple(piece._replace(value=piece.value * amplitude * part.amplitude) for part in parts for piece in part.kernel)
    )
    return ExpandedTerm(term, amplitude, radius, zeroth, second, mass_slope, slope(term.bandwidth), regularity, signed)


def _moments(terms: tuple[ExpandedTerm, ...], order: int, dimension: sp.Expr) -> list[sp.Expr]:
    generic = ball.ball_moments().of_kernel[order].xreplace({ball.h: 1, m: dimension})
    return [
        tidy(term.amplitude * generic.xreplace({ball.r: term.radius, ball.M0: term.zeroth, ball.M2: term.second}))
        for term in terms
    ]


def _pull(mass_slope: sp.Expr, radius_slope: sp.Expr, radius: sp.Expr, dimension: sp.Expr) -> sp.Expr:
    _, first, second = ball.ball_moments().of_kernel
    generic = tidy(first / second).xreplace({m: dimension})
    return generic.xreplace({ball.mass_slope: mass_slope, ball.radius_slope: radius_slope, ball.r: radius})


def _require_positive(
    height: sp.Expr, mass: sp.Expr, spread: sp.Expr, terms: tuple[ExpandedTerm, ...], signs: Signs
) -> None:
    def is_positive(moment: sp.Expr) -> bool:
        if all(term.signed is False for term in terms):
            return signs.assume_positive(height)
        total = tidy(height * moment)
        constant, varying = total.as_independent(x, as_Add=False)
        if constant.has(sp.Integral) and not constant.free_symbols and math.isfinite(value_of(constant)):
            total = sp.sign(sp.Float(value_of(constant))) * varying
        return signs.assume_positive(total)

    if not is_positive(mass):
        raise InputError("the weights of a row do not have a positive sum. Check the sign of the kernel.")
    if spread == 0:
        raise NoLimitError("the second moment M₂ vanishes, so the Laplacian vanishes at order h².")
    if not is_positive(spread):
        raise UnsupportedError("the second moment M₂ is negative, so the limit is no diffusion.")
