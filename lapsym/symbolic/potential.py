"""Find q from ∇log q, or show that there is none."""

import math
from functools import partial
from itertools import combinations

import sympy as sp

from lapsym.spec.errors import UnsupportedError
from lapsym.spec.symbols import field, field_names, grad, x
from lapsym.symbolic.probe import approximate, is_zero, random_points, within_budget
from lapsym.symbolic.slopes import components, gradient_of, in_basic_fields
from lapsym.symbolic.tidy import tidy, varying_part

_CURL_CALLS = 25_000_000


def exponential_of_potential(vectors: tuple[sp.Expr, ...], guess: sp.Expr) -> sp.Expr | None:
    """The q, up to a constant, whose ∇log q is the sum of the vectors. `guess` may be a factor of it."""
    q, remainder = sp.S.One, sp.S.Zero
    for vector in vectors:
        factor, rest = _integrate_logarithms(vector)
        if (rest != 0 or sp.count_ops(factor) > 20) and is_zero(in_basic_fields(vector - gradient_of(guess) / guess)):
            factor, rest = guess, sp.S.Zero
        q, remainder = q * factor, remainder + rest
    factor = _integrate_along_axes(remainder) if remainder != 0 else sp.S.One
    return None if factor is None else varying_part(q * factor)


def partial_derivatives(vector: sp.Expr) -> tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, sp.Expr]]:
    """The vector's coefficient for each basic field, with fields as variables; and the way back to fields."""
    variables = {field(name): sp.Dummy(name, positive=True) for name in field_names(vector)}
    coefficients = dict.fromkeys(variables.values(), sp.S.Zero)
    for gradient, coefficient in components(in_basic_fields(vector)).items():
        for variable in coefficients:
            coefficients[variable] += coefficient.xreplace(variables) * gradient.args[0].xreplace(variables).diff(
                variable
            )
    return coefficients, {variable: original for original, variable in variables.items()}


def _integrate_logarithms(vector: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Take out the terms c ∇f/f and c f^a ∇f with constant c and a."""
    factor, rest = sp.S.One, sp.S.Zero
    for gradient, coefficient in components(vector).items():
        function = gradient.args[0]
        constant, varying = tidy(coefficient * function).as_independent(x, as_Add=False)
        base, power = varying.as_base_exp()
        if varying == 1:
            factor *= function**constant
        elif base == function and not power.has(x) and not power.is_zero:
            factor *= sp.exp(constant * varying / power)
        else:
            rest += coefficient * grad(function)
    return factor, rest


def _integrate_along_axes(vector: sp.Expr) -> sp.Expr | None:
    coefficients, fields = partial_derivatives(vector)
    for first, second in combinations(coefficients, 2):
        closed = within_budget(partial(_has_no_curl, coefficients, first, second), _CURL_CALLS, keep_errors=True)
        if closed is None:
            raise UnsupportedError("the drift is too long to test for a gradient. Write the weight in fewer fields.")
        if not closed:
            return None
    potential, variables, along = sp.S.Zero, list(coefficients), sp.Symbol("s", positive=True)
    if any(symbol.name == "s" for symbol in vector.free_symbols):
        along = sp.Symbol("s'", positive=True)
    for index, variable in enumerate(variables):
        integrand = tidy(
            coefficients[variable].xreplace(dict.fromkeys(variables[index + 1 :], sp.S.One) | {variable: along})
        )
        potential += _antiderivative(integrand, along, variable)
    return sp.exp(potential).xreplace(fields)


def _has_no_curl(coefficients: dict[sp.Symbol, sp.Expr], first: sp.Symbol, second: sp.Symbol) -> bool:
    curl = coefficients[first].diff(second) - coefficients[second].diff(first)
    if is_zero(curl):
        return not (curl.has(sp.DiracDelta) and _circulates(coefficients, first, second))
    if not any(math.isfinite(approximate(curl, point)) for point in random_points(curl, 3)):
        raise UnsupportedError("cannot tell whether the drift is a gradient.")
    return False


def _circulates(coefficients: dict[sp.Symbol, sp.Expr], first: sp.Symbol, second: sp.Symbol) -> bool:
    """Whether the vector has a circulation round a wide circle. This sees a curl that sits on a seam alone."""
    values, steps = next(random_points(sp.Tuple(first, second, *coefficients.values()), 1)), []
    for index in range(2000):
        across, up = math.cos(index * math.tau / 2000), math.sin(index * math.tau / 2000)
        values |= {first: math.exp(3 * across), second: math.exp(3 * up)}
        steps.append(-up * values[first] * approximate(coefficients[first], values))
        steps.append(across * values[second] * approximate(coefficients[second], values))
    return abs(math.fsum(steps)) > 5e-3 * math.fsum(map(abs, steps))


def _antiderivative(integrand: sp.Expr, along: sp.Symbol, end: sp.Expr) -> sp.Expr:
    unevaluated = sp.Integral(integrand, (along, 1, end))
    if integrand.has(sp.Integral, sp.Heaviside, sp.Max, sp.Min, sp.Abs) or not integrand.is_rational_function(along):
        return unevaluated if integrand != 0 else sp.S.Zero
    found = within_budget(lambda: sp.integrate(integrand, along))
    if found is None or any(
        not isinstance(call, sp.log) or not call.args[0].is_positive
        for call in found.atoms(sp.Function)
        if call.has(along)
    ):
        return unevaluated
    return (
        unevaluated
        if found.has(sp.RootSum, sp.Integral)
        else sp.expand_mul(found.subs(along, end) - found.subs(along, 1))
    )
