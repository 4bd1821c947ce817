import numpy as np
import pytest
import sympy as sp
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph

import lapsym
from lapsym.numeric.continuum import Continuum
from lapsym.numeric.regression import regression_weights
from lapsym.numeric.space import gauss_rule
from lapsym.spec.symbols import m
from lapsym.symbolic import lle
from lapsym.testing import assert_confirmed, assert_limit, assert_matches_quadrature
from lapsym.verification.trial import make_space


@pytest.mark.parametrize(("ambient", "k"), [(3, 5), (3, 20), (50, 10)])
def test_weights_equal_scikit_learns(ambient, k):
    points = np.random.default_rng(0).normal(size=(400, ambient))
    ours = lapsym.build("lle", points, k=k, set={"reg": 1e-3}).weights
    np.testing.assert_allclose(ours.toarray(), barycenter_kneighbors_graph(points, k, reg=1e-3).toarray(), atol=1e-8)


def test_small_cases():
    assert not lapsym.build("lle", [0, 0, 1, 3], k=2, set={"reg": 1e-3}).weights.diagonal().any()
    for reg, row in [(1e-9, [2 / 3, 0, 1 / 3]), (1e9, [0.5, 0, 0.5])]:
        assert lapsym.build("lle", [0, 1, 3], k=2, set={"reg": reg}).weights.toarray()[1] == pytest.approx(row)


def test_limits_as_h_vanishes():
    assert_limit("lle", q="p^(2*m*reg/(1 + m*reg))", speed="p^(-2/m)/(2*(m + 2))")
    assert sp.limit(lapsym.derive("lle", set={"m": 2}).q.exp, sp.Symbol("reg"), sp.oo) == 2
    assert_limit("lle-wu", q="1", speed="1/(2*(m + 2))")
    assert_limit("lle-wu", set={"rho": 1}, q="p^2")


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("lle", {"set": {"reg": 0.001}}),
        ("lle", {"bandwidth": 1}),
        ("lle-wu", {"set": {"rho": 2}}),
        ("lle-wu", {"set": {"rho": 1}}),
    ],
)
def test_limits_match_quadrature(name, keys):
    assert_matches_quadrature(name, **keys)


def test_reference_values_of_the_regimes():
    found, reg, radius = lle.regression(), lle.reg, lle.radius
    for dimension, c in [(1, 15), (2, 24)]:
        on_sphere = {m: dimension, lle.H: dimension, lle.S: dimension, lle.kappa: 1}
        assert sp.simplify(found.diffusion_factor.subs(on_sphere) - reg / (reg + radius**2 / c)) == 0
        assert found.unregularised.subs(on_sphere) == 0
    assert sp.simplify(found.unregularised - (lle.S - lle.H * lle.kappa) / (2 * ((m + 2) * lle.S - lle.H**2))) == 0
    assert found.on_sphere.subs(m, 1) == sp.Rational(-1, 280)
    assert sp.expand(found.near_end + (lle.tau**2 - 4 * lle.tau + 1) / 12) == 0


@pytest.mark.parametrize("ridge", [1e-6, 0.03, 1])
@pytest.mark.parametrize("angle", [0.9, 2.4])
def test_the_curvature_factor_matches_quadrature_on_a_torus(ridge, angle):
    """With reg = ridge · h², both principal directions are scaled as derived, and the drift is gone."""
    weight = lapsym.Construction(kernel="indicator", regularizer=f"{ridge}*h^2*trace", set={"m": 2}).lowered
    graph = Continuum(make_space("torus", 2, (("p", "exp(x1/3)"),)), weight, np.array([2.0, angle]), 10)
    measured = graph.measure(0.003, lambda chart: chart[..., 0])
    curvatures = np.array([np.cos(angle) / (2 + np.cos(angle)), 1])
    values = {m: 2, lle.reg: ridge, lle.radius: 1, lle.H: curvatures.sum(), lle.S: curvatures @ curvatures}
    factors = [float(lle.regression().diffusion_factor.subs(values).subs(lle.kappa, value)) for value in curvatures]
    np.testing.assert_allclose(measured.second_moment, np.diag(factors) / 4, atol=1e-4)
    np.testing.assert_allclose(measured.first_moment, 0, atol=1e-4)


def unregularised(offsets, masses):
    return regression_weights(offsets[None], masses[None], lambda trace: 2e-14 * trace)[0]


@pytest.mark.parametrize("frequency", [1, 2, 3])
def test_the_fourth_order_operator_on_the_circle(frequency):
    """It is −(f'''' + f'')/280. Without the f'' it would not reproduce the coordinates, as LLE must."""
    h = 0.05
    angles, masses = gauss_rule(40, -2 * np.arcsin(h / 2), 2 * np.arcsin(h / 2))
    weights = unregularised(np.column_stack([np.sin(angles), np.cos(angles) - 1]), masses)
    expected = float(lle.regression().on_sphere.subs(m, 1)) * (frequency**4 - frequency**2)
    assert weights @ (np.cos(frequency * angles) - 1) / h**4 == pytest.approx(expected, rel=2e-3, abs=1e-6)


@pytest.mark.parametrize("distance", [0, 2 - 3**0.5, 0.7, 1])
def test_the_end_of_an_interval(distance):
    offsets, masses = gauss_rule(10, -distance, 1)
    expected = float(lle.regression().near_end.subs(lle.tau, distance))
    assert unregularised(offsets[:, None], masses) @ offsets**2 / 2 == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("manifold", "dimension", "reg"), [("circle", 1, 1), ("sphere", 2, 1e-4), ("torus", 2, 1e-2)])
def test_sampled_graphs_confirm_q_and_the_diffusion_factor(manifold, dimension, reg):
    assert_confirmed("lle", backend="sampled", manifold=manifold, set={"m": dimension, "reg": reg})


@pytest.mark.parametrize(
    ("reg", "regime"),
    [(1e-6, "almost unregularised"), (1e-3, "curvature changes"), (0.1, "fixed reg"), (100, "directed")],
)
def test_the_users_regime(reg, regime):
    notes = lapsym.derive("lle", manifold="sphere", n=2000, k=12, set={"m": 2, "reg": reg}).to_json()["notes"]
    assert regime in notes[-1]


def test_a_ridge_that_fades_with_h_is_confirmed_on_samples():
    assert_confirmed("lle-wu", backend="sampled", set={"m": 2})


def test_no_regulariser_is_never_called_zero():
    with pytest.raises(lapsym.NoLimitError, match=r"L\(σσᵀ\) = 0.*indefinite.*fourth-order"):
        lapsym.derive("lle", set={"reg": 0})
