"""Turn text into a SymPy expression by recursive descent. The text is never run."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise

import sympy as sp
from sympy.core.function import AppliedUndef

from lapsym.spec import symbols
from lapsym.spec.errors import InputError, suggest
from lapsym.spec.symbols import AtMost, Below, x, y
from lapsym.spec.tokenize import Token, error_at, tokenize
from lapsym.spec.vocabulary import FUNCTIONS, KERNELS, STATISTICS

MAX_DEPTH = 30
MAX_DIGITS = 100
MAX_EXPONENT = 1000
MAX_CHOICES = 8

_CALLABLE: dict[str, Callable[..., sp.Expr]] = {**FUNCTIONS, **KERNELS}
_COMPARISONS: dict[str, Callable[[sp.Expr, sp.Expr], sp.Expr]] = {
    "<": Below,
    "<=": AtMost,
    ">": lambda a, b: Below(b, a),
    ">=": lambda a, b: AtMost(b, a),
}


@dataclass(frozen=True)
class Scope:
    """What an expression may mention."""

    label: str
    points: tuple[sp.Symbol, ...] = ()
    distance: bool = False
    gradients: bool = False
    values: Mapping[str, sp.Expr] = field(default_factory=dict)
    # Fields that stand for an expression in x, as r does.
    macros: Mapping[str, sp.Expr] = field(default_factory=dict)
    # Where false, only the names in `values` exist.
    parameters: bool = True
    # The number of components that the displacement has, where it may be used.
    axes: int = 0


def parse(text: str, scope: Scope) -> sp.Expr:
    expressions = parse_list(text, scope)
    if len(expressions) > 1:
        raise error_at(scope.label, text, text.rindex(","), "one expression is expected. Write decimals with a point.")
    return expressions[0]


def parse_list(text: str, scope: Scope) -> list[sp.Expr]:
    """Read expressions that commas separate."""
    parser = _Parser(text, scope)
    expressions = parser.listing()
    if parser.token.kind != "end":
        raise parser.unexpected()
    return expressions


class _Parser:
    def __init__(self, text: str, scope: Scope) -> None:
        self.text, self.scope = text, scope
        self.tokens = tokenize(text, scope.label)
        self.index = self.depth = 0

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    def take(self, *texts: str) -> Token | None:
        if self.token.kind != "operator" or self.token.text not in texts:
            return None
        self.index += 1
        return self.tokens[self.index - 1]

    def error(self, token: Token, problem: str) -> InputError:
        return error_at(self.scope.label, self.text, token.position, problem)

    def unexpected(self) -> InputError:
        if self.token.kind == "end":
            return self.error(self.token, "the expression ends too early. Is a term or a ')' missing?")
        if self.token.kind != "operator" or self.token.text == "(":
            return self.error(self.token, "an operator is missing here. Write a product with '*'.")
        return self.error(self.token, f"'{self.token.text}' is out of place.")

    def close(self) -> None:
        if not self.take(")"):
            raise self.unexpected()

    def listing(self) -> list[sp.Expr]:
        expressions = [self.comparison()]
        while self.take(","):
            expressions.append(self.comparison())
        return expressions

    def comparison(self) -> sp.Expr:
        sides, operators = [self.sum()], []
        while operator := self.take(*_COMPARISONS):
            operators.append(_COMPARISONS[operator.text])
            sides.append(self.sum())
        if not operators:
            return sides[0]
        return sp.Mul(*(compare(*pair) for compare, pair in zip(operators, pairwise(sides), strict=True)))

    def sum(self) -> sp.Expr:
        terms = [self.product()]
        while operator := self.take("+", "-"):
            terms.append(self.product() if operator.text == "+" else -self.product())
        return sp.Add(*terms)

    def product(self) -> sp.Expr:
        start, factors = self.token, [self.signed()]
        while operator := self.take("*", "/"):
            factors.append(self.signed() if operator.text == "*" else self.checked(1 / self.signed(), operator))
        return self.checked(sp.Mul(*factors), start)

    def signed(self) -> sp.Expr:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(self.token, f"the expression is nested more than {MAX_DEPTH} deep. Simplify it.")
        sign = self.take("+", "-")
        value = self.signed() if sign else self.power()
        self.depth -= 1
        return -value if sign and sign.text == "-" else value

    def power(self) -> sp.Expr:
        base = self.atom()
        operator = self.take("^")
        if not operator:
            return base
        exponent = self.signed()
        if any(abs(number) > MAX_EXPONENT for number in sp.Add.make_args(exponent) if number.is_number):
            raise self.error(operator, f"the exponent is too large. The limit is {MAX_EXPONENT}.")
        return self.checked(base**exponent, operator)

    def checked(self, value: sp.Expr, token: Token) -> sp.Expr:
        """Refuse values that are undefined, or so large that arithmetic on them would not end."""
        if value.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I) or value.is_real is False:
            raise self.error(token, "this has no real, finite value.")
        if any(math.log10(max(abs(number.p), number.q)) > 3 * MAX_DIGITS for number in value.atoms(sp.Rational)) or (
            value.is_number and not value.is_Rational and abs(value.evalf(3)) > 10**MAX_DIGITS
        ):
            raise self.error(token, "this number is too large or too small to work with. Rescale it.")
        if any(power.exp.is_Rational and abs(power.exp) > MAX_EXPONENT for power in value.atoms(sp.Pow)):
            raise self.error(token, f"the exponent is too large. The limit is {MAX_EXPONENT}.")
        return value

    def atom(self) -> sp.Expr:
        token = self.token
        if self.take("("):
            inside = self.comparison()
            self.close()
            return inside
        if token.kind not in ("number", "name"):
            raise self.unexpected()
        self.index += 1
        if token.kind == "number":
            return self.number(token)
        return self.call(token) if self.take("(") else self.bare_name(token)

    def number(self, token: Token) -> sp.Expr:
        _, _, exponent = token.text.lower().partition("e")
        if len(token.text) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
            raise self.error(token, f"numbers may have {MAX_DIGITS} digits at most.")
        return sp.Rational(*Decimal(token.text).as_integer_ratio())

    def call(self, token: Token) -> sp.Expr:
        name = token.text
        if name == "grad":
            return self.gradient(token)
        if name in ("mahalanobis", "dot"):
            return self.displacement_form(token)
        if name not in _CALLABLE:
            return self.field_call(token)
        arguments = self.listing()
        self.close()
        if name in ("min", "max"):
            if not 2 <= len(arguments) <= MAX_CHOICES:
                raise self.error(token, f"{name} takes 2 to {MAX_CHOICES} arguments.")
        elif len(arguments) != 1:
            raise self.error(token, f"{name} takes one argument.")
        if name in ("exp", "Gamma") and arguments[0].is_number and abs(arguments[0]) > MAX_EXPONENT:
            raise self.error(token, "this number is too large or too small to work with. Rescale it.")
        return self.checked(_CALLABLE[name](*arguments), token)

    def gradient(self, token: Token) -> sp.Expr:
        if not self.scope.gradients:
            raise self.error(token, "grad(...) belongs in d_r alone, and cannot be nested.")
        outer, self.scope = self.scope, replace(self.scope, gradients=False)
        argument = self.sum()
        self.scope = outer
        self.close()
        return symbols.grad(argument)

    def displacement_form(self, token: Token) -> sp.Expr:
        """zᵀA⁻¹z for a symmetric matrix field with entries A11, A12, ..., or b·z for a vector field."""
        if not self.scope.axes:
            raise self.error(token, f"{token.text}(...) belongs in 'metric'.")
        call, z = self.atom(), sp.Matrix(symbols.displacement(self.scope.axes))
        self.close()
        if not isinstance(call, AppliedUndef) or call.name in ("p", *STATISTICS):
            raise self.error(token, f"{token.text} takes the name of a field at a point, as in {token.text}(A(x)).")

        def entry(*indices: int) -> sp.Expr:
            return symbols.field(call.name + "".join(str(index + 1) for index in sorted(indices)), call.args[0])

        if token.text == "dot":
            return z.dot([entry(axis) for axis in range(len(z))])
        matrix = sp.Matrix(len(z), len(z), entry)
        return z.dot(matrix.adjugate() * z) / matrix.det(method="laplace")

    def field_call(self, token: Token) -> sp.Expr:
        name, argument = token.text, self.token
        if name in ("t", "m", "pi", "x", "y") or name in self.scope.values:
            raise self.error(token, f"{name} is no function. Write a product with '*'.")
        if argument.text not in ("x", "y"):
            if name in ("p", "r", *STATISTICS):
                raise self.error(argument, f"{name} takes a point: write {name}(x) or {name}(y).")
            raise self.error(token, f"unknown function '{name[:40]}'. {suggest(name, [*_CALLABLE, 'grad'])}")
        self.index += 1
        self.close()
        return self.field_at(token, x if argument.text == "x" else y)

    def field_at(self, token: Token, point: sp.Symbol) -> sp.Expr:
        if point not in self.scope.points:
            problem = "only the point x is in play here" if self.scope.points else "this cannot depend on a point"
            mend = " A weight that depends on both points goes in 'weight'." if self.scope.parameters else ""
            raise self.error(token, f"{problem}.{mend}")
        if token.text in self.scope.macros:
            return self.scope.macros[token.text].xreplace({x: point})
        return symbols.field(token.text, point)

    def bare_name(self, token: Token) -> sp.Expr:
        name = token.text
        if name in self.scope.values:
            return self.scope.values[name]
        if name == "pi":
            return sp.pi
        if not self.scope.parameters:
            raise self.error(token, f"unknown name '{name[:40]}'. {suggest(name, [*self.scope.values, 'pi'])}")
        if name == "m":
            return symbols.m
        if name == "t":
            if not self.scope.distance:
                raise self.error(token, "the distance t belongs in 'kernel' or 'weight'.")
            return symbols.t
        if name in ("x", "y"):
            raise self.error(token, f"the point {name} is only the argument of a field, as in p({name}).")
        if name in _CALLABLE or name == "grad":
            raise self.error(token, f"{name} is a function: write {name}(...).")
        if name == "p" or name in STATISTICS or name in self.scope.macros:
            if len(self.scope.points) == 2:
                raise self.error(token, f"two points are in play here: write {name}(x) or {name}(y).")
            return self.field_at(token, x)
        return symbols.parameter(name)
