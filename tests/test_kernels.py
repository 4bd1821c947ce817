"""Kernels that make computer algebra hang, or answer wrongly."""

import pytest
import sympy as sp
from scipy.integrate import quad

import lapsym
from lapsym.testing import assert_limit

m = sp.Symbol("m")


@pytest.mark.parametrize(
    ("kernel", "speed"),
    [
        ("(t > 0.9)*(t < 1)", "(1 - 0.9^(m + 2))/(m + 2)/(2*(1 - 0.9^m))"),
        ("0.9 < t < 1", "(1 - 0.9^(m + 2))/(m + 2)/(2*(1 - 0.9^m))"),
        ("max(1 - t^2, 0)", "1/(2*(m + 4))"),
        ("epanechnikov", "1/(2*(m + 4))"),
        ("triangular", "(m + 1)/(2*(m + 2)*(m + 3))"),
        ("Exponential", "(m + 1)/2"),
        ("sqrt(1 - t^2)*(t < 1)", "1/(2*(m + 3))"),
        ("exp(-gamma*t^2)", "1/(4*gamma)"),
        ("(1 + t^2)^(-nu)", "1/(2*(2*nu - m - 2))"),
    ],
)
def test_closed_forms(kernel, speed):
    assert_limit(kernel=kernel, q="p^2", speed=speed)


@pytest.mark.parametrize(
    ("kernel", "end"),
    [
        ("exp(-1/(1 - t^2))", 1),
        ("exp(-t^2)", 3),
        ("cos(pi*t/2)", 1),
        ("(1 - t^3)^3", 1),
        ("1 - tanh(t)", 4),
        ("-log(t)", 1),
    ],
)
@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_constants_agree_with_numerical_integration(kernel, end, dimension):
    function = sp.lambdify("t", sp.sympify(kernel), "math")
    zeroth, second = (quad(lambda t, n=n: function(t) * t ** (dimension - 1 + n), 0, end)[0] for n in (0, 2))
    limit = lapsym.derive(kernel=f"({kernel})*(t < {end})")
    assert float(limit.constant.subs(m, dimension).evalf()) == pytest.approx(second / (dimension * zeroth), rel=1e-7)


def test_bounded_terms_that_cancel_at_the_edge():
    assert_limit(kernel="(1 + cos(pi*t) + exp(-1/(1 - t^2)))*(t < 1)", q="p^2")


def test_a_moment_with_no_closed_form_stays_an_integral():
    limit = lapsym.derive(kernel="exp(-1/(1 - t^2))*(t < 1)", set={"m": 2})
    assert limit.speed.has(sp.Integral)
    assert "≈ 0.0194017698" in limit.to_text()


@pytest.mark.parametrize(
    ("kernel", "condition"),
    [("(1 + t^2)^(-nu)", "ν > m/2 + 1"), ("(1 + t^2)^(-2)", "m < 2"), ("exp(a*t^2)", "a < 0"), ("exp(-t)/t", "m > 1")],
)
def test_convergence_is_stated_as_a_condition(kernel, condition):
    assert condition in lapsym.derive(kernel=kernel).conditions


def test_a_heavy_tail_slows_the_bias_and_makes_the_limit_formal():
    limit = lapsym.derive(kernel="(1 + t^2)^(-9/4)", set={"m": 2})
    assert (limit.bias_order, limit.status) == (sp.Rational(1, 2), "formal")


@pytest.mark.parametrize(
    ("keys", "error", "reason"),
    [
        ({"kernel": "1/(1 + t^2)"}, lapsym.NoLimitError, "second moment diverges"),
        ({"kernel": "(1 + t^2)^(-2)", "set": {"m": 2}}, lapsym.NoLimitError, "second moment diverges"),
        ({"kernel": "1"}, lapsym.NoLimitError, "second moment diverges"),
        ({"kernel": "exp(t)"}, lapsym.NoLimitError, "second moment diverges"),
        ({"kernel": "exp(-t)/(t - 1)^2"}, lapsym.NoLimitError, "diverges at t = 1"),
        ({"kernel": "(2 - t^2)*exp(-t^2)", "set": {"m": 2}}, lapsym.NoLimitError, "vanishes"),
        ({"kernel": "0"}, lapsym.InputError, "no edges"),
        ({"kernel": "(t > 2)*(t < 1)"}, lapsym.InputError, "no edges"),
        ({"kernel": "-exp(-t)"}, lapsym.InputError, "positive sum"),
        ({"kernel": "sqrt(1 - t^2)"}, lapsym.InputError, "not real"),
        ({"r": "-1"}, lapsym.InputError, "must be positive"),
        ({"omega": "0"}, lapsym.InputError, "must be positive"),
        ({"bandwidth": "p(x) - p(y)"}, lapsym.InputError, "must be positive"),
    ],
)
def test_refusals_give_the_reason(keys, error, reason):
    with pytest.raises(error, match=reason):
        lapsym.derive(**keys)


def test_a_piece_that_may_be_empty_is_no_divergence():
    bump = "exp(-1/(1 - (t/p(x))^2))*(t < p(x))"
    assert lapsym.derive(weight=f"{bump} + (t < w(y))", symmetrize="product", set={"m": 1}).q is not None


@pytest.mark.parametrize(
    ("kernel", "zeroth"),
    [
        ("exp(-100*(t - 3)^2)", "0.531736155"),
        ("exp(-10000*(t - 1)^2)", "0.0177245385"),
        ("exp(-(t - 30)^2)", "53.1736155"),
    ],
)
def test_narrow_peaks_are_found(kernel, zeroth):
    """For a peak at c of width w, M₀ = √π c w when m = 2."""
    assert f"≈ {zeroth}" in lapsym.derive(kernel=kernel, set={"m": 2}).to_text(brief=True)
