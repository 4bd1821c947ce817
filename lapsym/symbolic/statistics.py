"""The limit of each statistic, from the equation that defines it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

from lapsym.spec import symbols
from lapsym.spec.lower import Statistic
from lapsym.spec.symbols import AtMost, at_y, k, m, p, t, x
from lapsym.spec.vocabulary import KERNELS
from lapsym.symbolic import ball
from lapsym.symbolic.expand import Expansion, expand
from lapsym.symbolic.moments import radial_moment
from lapsym.symbolic.pieces import split
from lapsym.symbolic.signs import Signs
from lapsym.symbolic.terms import as_terms
from lapsym.symbolic.tidy import tidy

_unknown = sp.Symbol("rho", positive=True)


@dataclass(frozen=True)
class StatisticLimit:
    statistic: Statistic
    meaning: str
    # The defining equation in the limit, in the statistic itself, where there is one to solve.
    equation: sp.Eq | None
    value: sp.Expr


@dataclass
class Statistics:
    """Limits found so far. `constants` holds the equations of constants that depend on k and have no short form."""

    dimension: sp.Expr
    signs: Signs
    written: tuple[sp.Expr, sp.Expr] | None = None
    limits: list[StatisticLimit] = field(default_factory=list)
    constants: dict[sp.Symbol, sp.Eq] = field(default_factory=dict)
    expansions: list[Expansion] = field(default_factory=list)

    def add(self, statistic: Statistic) -> None:
        meaning, equation, value = _RULES[statistic.kind](self, statistic)
        if equation is not None:
            equation = equation.xreplace({_unknown: symbols.field(statistic.name)})
        self.limits.append(StatisticLimit(statistic, meaning, equation, tidy(value)))

    def as_pairs(self) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
        return tuple((symbols.field(found.statistic.name), found.value) for found in self.limits)

    def substitute(self, expression: sp.Expr) -> sp.Expr:
        values = dict(self.as_pairs())
        return expression.xreplace(values | {at_y(name): at_y(value) for name, value in values.items()})

    def expand(self, weight: sp.Expr) -> Expansion:
        written = self.written and (self.written[0], self.substitute(self.written[1]))
        self.expansions.append(expand(self.substitute(weight), self.dimension, self.signs, written))
        factors = sp.Mul.make_args(self.expansions[-1].mass)
        doubtful = [factor for factor in factors if self.signs.known(factor) != 1]
        if len(doubtful) == 1 and doubtful[0].is_Add:
            self.signs.positives.add(doubtful[0])
        return self.expansions[-1]

    def moment(self, kernel: sp.Expr, order: int = 0) -> sp.Expr:
        return radial_moment(split(kernel, self.signs), self.dimension + order, self.signs)

    def share_of_k(self, kernel: sp.Expr, radius: sp.Expr = _unknown) -> sp.Expr:
        """The expected row sum of kernel(t / radius), over k = n h^m · (volume of the unit ball)."""
        mass = ball.ball_moments().of_kernel[0].xreplace({m: self.dimension, ball.r: radius})
        return tidy(p * mass.xreplace({ball.M0: self.moment(kernel)}) / self.moment(AtMost(t, 1)))

    def solve(self, left: sp.Expr, right: sp.Expr) -> tuple[sp.Eq, sp.Expr]:
        coefficient, power = tidy(left).as_independent(_unknown, as_Add=False)
        base, exponent = power.as_base_exp()
        assert base == _unknown
        return sp.Eq(left, right, evaluate=False), (right / coefficient) ** (1 / exponent)


Outcome = tuple[str, sp.Eq | None, sp.Expr]


def _knn(known: Statistics, _: Statistic) -> Outcome:
    meaning = (
        "is the radius, in units of $h$, of the ball that holds $k$ other points. Dividing that count by $k$ gives"
    )
    return meaning, *known.solve(known.share_of_k(AtMost(t, 1)), sp.S.One)


def _median_knn(known: Statistics, _: Statistic) -> Outcome:
    meaning = "is the radius of the ball that holds half of the $k$ neighbours. Dividing that count by $k$ gives"
    return meaning, *known.solve(known.share_of_k(AtMost(t, 1)), sp.S.Half)


def _perplexity_sigma(known: Statistics, _: Statistic) -> Outcome:
    meaning = (
        "is the width at which a row of Gaussian weights has perplexity $k$. The row's entropy is the logarithm of "
        "its sum plus the mean of its exponent, and perplexity over $k$ is"
    )
    gaussian = KERNELS["gaussian"](t)
    mean_exponent = tidy(known.moment(gaussian, 2) / known.moment(gaussian))
    return meaning, *known.solve(known.share_of_k(gaussian) * sp.exp(mean_exponent), sp.S.One)


def _nearest(known: Statistics, _: Statistic) -> Outcome:
    meaning = (
        "is the distance to the nearest other point. It stays random however large $n$ is, and is replaced here by "
        "its mean, the integral of the probability that a ball is empty. That gives"
    )
    empty = sp.exp(-k * known.share_of_k(AtMost(t, 1)).xreplace({_unknown: t}))
    constant, varying = radial_moment(split(empty, known.signs), sp.S.One, known.signs).as_independent(x, as_Add=False)
    name = sp.Symbol("a_k", positive=True)
    known.constants[name] = sp.Eq(name, constant, evaluate=False)
    known.signs.facts.append(sp.Lt(name, 1, evaluate=False))
    return meaning, None, name * varying


def _umap_sigma(known: Statistics, _: Statistic) -> Outcome:
    meaning = (
        "makes the weights to the $k$ neighbours sum to $log_2(k+1)$. Measured in units of the neighbour radius, "
        "the density drops out of that equation, so"
    )
    radius, offset = (known.substitute(symbols.field(name)) for name in ("knn", "nearest"))
    name = sp.Symbol("sigma_k", positive=True)
    row = AtMost(t, radius) * sp.exp(-sp.Max(t - offset, 0) / (name * radius))
    (term,) = as_terms(row, known.signs)
    assert not term.changes_shape
    mass = radial_moment(term.kernel, known.dimension, known.signs) / known.moment(AtMost(t, 1))
    total = tidy(k * mass * known.share_of_k(AtMost(t, 1), term.bandwidth))
    known.constants[name] = sp.Eq(total, sp.log(k + 1) / sp.log(2), evaluate=False)
    return meaning, None, name * radius


def _kde(known: Statistics, _: Statistic) -> Outcome:
    meaning = "is the degree of an Epanechnikov graph over the mass of that kernel, so"
    kernel = KERNELS["epanechnikov"](t)
    return meaning, None, known.share_of_k(kernel, sp.S.One) * known.moment(AtMost(t, 1)) / known.moment(kernel)


def _degree(known: Statistics, statistic: Statistic) -> Outcome:
    meaning = (
        "is the row sum, over $n h^m$, of the weights that it multiplies. "
        "That is their zeroth moment, found as below, so"
    )
    return meaning, None, known.expand(statistic.source).mass


def _rowsum(known: Statistics, statistic: Statistic) -> Outcome:
    meaning = "is the row sum of the weights that it multiplies. That is $n h^m = k/V_m$ times their zeroth moment, so"
    volume = ball.ball_moments().area.subs(m, known.dimension) * known.moment(AtMost(t, 1))
    return meaning, None, k * known.expand(statistic.source).mass / volume


def _sinkhorn(known: Statistics, statistic: Statistic) -> Outcome:
    meaning = "is the factor that, applied at both ends of each edge, makes every degree 1. To leading order"
    return meaning, *known.solve(_unknown**2 * known.expand(statistic.source).mass, sp.S.One)


_RULES: dict[str, Callable[[Statistics, Statistic], Outcome]] = {
    "knn": _knn,
    "nearest": _nearest,
    "median_knn": _median_knn,
    "umap_sigma": _umap_sigma,
    "perplexity_sigma": _perplexity_sigma,
    "kde": _kde,
    "degree": _degree,
    "rowsum": _rowsum,
    "sinkhorn": _sinkhorn,
}
