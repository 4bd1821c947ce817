import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy

import lapsym
from lapsym.spec.symbols import t
from lapsym.testing import assert_confirmed, assert_matches_quadrature
from lapsym.verification.check import Check
from lapsym.verification.evaluate import compile_formula

SAMPLED = {"backend": "sampled", "rng": 0, "set": {"m": 1}}


def find(verdict, quantity):
    return next(check for check in verdict.checks if check.quantity == quantity)


@pytest.mark.parametrize("name", lapsym.catalog.names())
def test_every_entry_matches_quadrature(name):
    assert_matches_quadrature(name, set={"m": 2})


def test_quadrature_reaches_its_stated_accuracy():
    verdict = lapsym.verify(omega="w(x)", r="r(x)", backend="quadrature")
    assert [outcome.trial.dimension for outcome in verdict.outcomes] == [1, 2, 3]
    assert max(check.estimate for check in verdict.checks) < 1e-6
    assert {"L_rw f", "L_u f", "L_n f"} < {check.quantity for check in verdict.checks}


def test_quadrature_sees_an_error_of_one_part_in_a_hundred_thousand():
    assert lapsym.verify("epsilon", backend="quadrature", set={"m": 1}, claim_speed="1.00001/6").verdict == "refuted"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("knn", {"set": {"m": 3}}),
        ("directed-knn", {"manifold": "torus"}),
        ("diffusion-map", {"manifold": "flat-torus", "set": {"m": 2}}),
        ("epsilon", {"manifold": "2*cos(u), sin(u)", "density": "2 + cos(u)"}),
        ("pydiffmap", {"set": {"m": 1}}),
        (None, {"r": "p^0.2", "d_r": "0.3*w(x)*grad(p(x))", "set": {"m": 1}}),
    ],
)
def test_confirmed_by_both_back_ends(name, options):
    assert_confirmed(name, **options)


def test_where_the_constant_depends_on_k_the_verdict_covers_the_shape():
    verdict = lapsym.verify("umap", **SAMPLED)
    assert verdict
    assert "not determined at finite k" in " ".join(verdict.reasons)
    assert not any("constant" in check.quantity for check in verdict.checks)


def test_the_self_tuning_erratum_is_refuted_and_the_right_exponent_reported():
    verdict = lapsym.verify("self-tuning", claim_speed="p(x)^(-1-2/m)/4", **SAMPLED)
    assert verdict.verdict == "refuted"
    assert find(verdict, "speed: exponent of p").estimate == pytest.approx(-2, abs=0.05)


@pytest.mark.parametrize(
    ("claim", "quantity"), [({"claim_q": "p^2.1"}, "q: exponent of p"), ({"claim_speed": "1.2/6"}, "speed: constant")]
)
def test_near_misses_are_refuted(claim, quantity):
    assert find(lapsym.verify("epsilon", **claim, **SAMPLED), quantity).verdict == "refuted"


def test_a_q_that_is_no_power_is_told_from_the_best_power():
    keys = {"omega": "sqrt(1 + p^-2)", "kernel": "epanechnikov", **SAMPLED}
    true = lapsym.verify(**keys)
    assert true
    assert lapsym.verify(**keys, claim_q=f"p^{find(true, 'q: exponent of p').predicted}").verdict == "refuted"


@pytest.mark.parametrize("backend", ["quadrature", "sampled"])
def test_a_uniform_density_decides_nothing_about_q(backend):
    verdict = lapsym.verify("epsilon", density=1, claim_q="p^7", **SAMPLED | {"backend": backend})
    assert verdict.verdict == "inconclusive"
    assert "uniform density" in verdict.reasons[0]


def test_too_small_a_budget_says_what_would_decide():
    verdict = lapsym.verify("knn", tolerance=0.005, budget=0.02, **SAMPLED)
    assert verdict.verdict == "inconclusive"
    assert "should decide it: --budget" in verdict.reasons[0]


def test_a_sample_too_large_to_hold_at_once_gives_the_same_numbers(monkeypatch):
    options = {"n": 5000, "k": 24, "omega": "w(x)/degree(x)", **SAMPLED}
    whole = lapsym.verify("knn", **options)
    assert whole.to_json()["settings"][0]["graphs"][0].items() >= {"size": 5000, "k": 24}.items()
    for name, value in [("_POINTS_AT_ONCE", 1300), ("_LARGE", 1000)]:
        monkeypatch.setattr(f"lapsym.verification.replicate.{name}", value)
    monkeypatch.setattr("lapsym.numeric.graph._KEPT_EDGES", 0)
    monkeypatch.setattr("lapsym.numeric.cloud._MOST_TO_HOLD_TWICE", 0)
    pieces = lapsym.verify("knn", **options)
    assert [check.high for check in pieces.checks] == pytest.approx([check.high for check in whole.checks], abs=1e-9)


def test_the_printed_command_repeats_the_run_on_any_number_of_workers(run):
    with ThreadPoolExecutor(1) as pool:
        verdict = lapsym.verify("diffusion-map", r="w(x)", backend="sampled", set={"m": 1}, budget=0.02, executor=pool)
    again = json.loads(run(verdict.command.removeprefix("lapsym") + " --json").stdout)
    assert again["checks"] == json.loads(json.dumps(verdict.to_json()["checks"]))


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (-0.04, 0.03, "confirmed"),
        (-0.02, 0.06, "inconclusive"),
        (0.07, 0.12, "refuted"),
        (0.02, 0.03, "inconclusive"),
        (0.01, 0.2, "inconclusive"),
    ],
)
def test_verdict_rule(low, high, verdict):
    assert Check("sampled", 1, "q", 0, (low + high) / 2, low, high, 0.05).verdict == verdict


def test_eigenvalues_converge_to_those_of_the_operator():
    options = {"backend": "quadrature", "spectrum": True, "rng": 0, "manifold": "circle"}
    assert lapsym.verify("self-tuning", **options)
    flat = lapsym.verify("diffusion-map", set={"alpha": 1}, claim_speed="1/3", **options)
    assert find(flat, "eigenvalue 3").predicted == pytest.approx(4 / 3)
    assert find(flat, "eigenvalue 3").verdict == "refuted"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claim_q": "p^alpha"}, "does not occur"),
        ({"density": "x1"}, "positive"),
        ({"density": "exp(z)"}, "unknown name"),
        ({"manifold": "torus", "set": {"m": 3}}, "dimension 2"),
        ({"manifold": "spere"}, "Did you mean 'sphere'"),
        ({"backend": "exact"}, "back end"),
        ({"tolerance": 0}, "tolerance"),
        ({"n": 10**9}, "n must be"),
        ({"n": 5000, "k": 3, "backend": "sampled"}, "only for k from"),
        ({"n": 5000, "k": 500, "backend": "sampled", "set": {"m": 3}}, "only for k from"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(lapsym.InputError, match=message):
        lapsym.verify("epsilon", **options)


def test_a_claim_that_fails_on_part_of_the_manifold_is_refuted():
    options = {"backend": "quadrature", "set": {"m": 1}, "omega": "min(1, 2/p(x))"}
    assert lapsym.verify(**options)
    assert lapsym.verify(**options, claim_q="p^2").verdict == "refuted"


def test_a_kernel_far_narrower_than_its_statistic_is_not_refuted():
    keys = {"kernel": "max(1 - (t/0.6)^3, 0)^3", "r": "exp(-0.8*tanh(p))*kde^0.2", "d_r": "0.7*grad(r(x))"}
    assert lapsym.verify(**keys, backend="sampled", set={"m": 3}, budget=0.1, rng=0).verdict != "refuted"


def test_integrals_in_two_fields_are_tabulated_accurately():
    a, b = np.random.default_rng(0).uniform(1, 3, (2, 200_000))
    s, first, second = sympy.symbols("s a b", positive=True)
    nested = sympy.Integral(sympy.Integral(sympy.exp(-s * t * second), (t, 0, sympy.oo)), (s, 1, first))
    np.testing.assert_allclose(compile_formula(nested)({"a": a, "b": b}), np.log(a) / b, atol=1e-6)


def test_a_bump_whose_edge_is_an_unnoticed_pole():
    radius = "sqrt((0.3 + p(x)^-0.3)*(0.3 + p(y)^-0.3))"
    assert_matches_quadrature(weight=f"(1 + t*p(y))*exp(-1/(1 - (t/{radius})^2))*(t < {radius})", set={"m": 1})


def test_a_degree_that_is_an_integral_may_enter_a_later_sum():
    assert_matches_quadrature(weight="(t <= p(x))/(1 + t + t^2)", row="degree(x)^0.2", then="mean", set={"m": 1})


def test_a_kernel_with_endless_jumps_is_not_refuted():
    assert lapsym.verify(kernel="exp(-t^2)*(sin(10*t) > 0)", backend="quadrature", set={"m": 1}).verdict != "refuted"
