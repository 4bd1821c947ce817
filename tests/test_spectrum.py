import json

import numpy as np
import pytest
import scipy.linalg

import lapsym


def test_a_designed_graph_finds_the_laplace_beltrami_spectrum(run, sphere_points):
    """On the unit sphere the eigenvalues are l(l + 1), whatever the density. No scale is fitted."""
    np.save("points.npy", sphere_points(40_000, contrast=6))
    assert run("design --q 1 --speed 1 -o flat.toml").status == 0
    found = json.loads(run("spectrum flat.toml points.npy --count 9 --json").stdout)["eigenvalues"]
    assert found == pytest.approx([0, 2, 2, 2, 6, 6, 6, 6, 6], rel=0.03)


def test_a_noisy_graph_gets_more_neighbours_or_else_a_note(sphere_points):
    graph, points = lapsym.design("p^3", speed=1), sphere_points(12_000, 1)
    assert np.mean(lapsym.spectrum(graph, points, count=3).eigenvalues[1:]) == pytest.approx(1, rel=0.05)
    assert "a larger k reduces it" in lapsym.spectrum(graph, points, count=3, k=30).notes[-1]


def test_the_first_random_walk_eigenvector_is_constant():
    found = lapsym.spectrum("epsilon", [0, 1, 2], h=1)
    np.testing.assert_allclose(found.eigenvectors[:, 0], 1)
    np.testing.assert_allclose(found.eigenvalues, [0, 1, 2])


@pytest.mark.parametrize("name", ["knn-corrected", "directed-knn"])
@pytest.mark.parametrize("laplacian", ["L_rw", "L_u", "L_n"])
def test_sparse_solvers_agree_with_a_dense_one(name, laplacian, sphere_points):
    found = lapsym.spectrum(name, sphere_points(900, contrast=3), k=12, count=5, laplacian=laplacian, set={"m": 2})
    h = found.graph.h
    matrix = getattr(found.graph, laplacian).toarray() / (900 * h**4 if laplacian == "L_u" else h**2)
    np.testing.assert_allclose(found.eigenvalues, np.sort(scipy.linalg.eigvals(matrix).real)[:5], rtol=1e-4, atol=1e-9)
    residual = matrix @ found.eigenvectors - found.eigenvectors * found.eigenvalues
    # Further up, the directed graph has a complex pair, of which only the plane is returned.
    assert np.sqrt(np.mean(residual[:, : 2 if name == "directed-knn" else 5] ** 2)) < 2e-3 * found.eigenvalues[-1]


def test_each_component_has_a_zero_eigenvalue(sphere_points):
    points = np.vstack([sphere_points(1500, seed=seed) + 10 * seed for seed in range(3)])
    values = lapsym.spectrum("knn", points, k=10, count=5).eigenvalues
    assert values[:3].tolist() == [0, 0, 0]
    assert values[3] > 0


def test_eigenvalues_in_the_range_of_the_degree_are_flagged(sphere_points):
    found = lapsym.spectrum(None, sphere_points(600, contrast=30), h=0.4, laplacian="L_u", count=40, set={"m": 2})
    assert found.unreliable[-1]
    assert not found.unreliable[1]
    assert "range of the degree" in found.notes[-1]


def test_a_design_at_constant_degree():
    graph = lapsym.design("p^2", speed="p", constant_degree=True)
    assert lapsym.derive(graph).degree == 1
    lapsym.testing.assert_matches_quadrature(graph, set={"m": 2}, claim_q="p^2", claim_speed="p")
    with pytest.raises(lapsym.InputError, match=r"impossible.*speed ∝ p"):
        lapsym.design("p^2", speed=1, constant_degree=True)


def test_a_rate_gives_the_exact_speed_on_both_back_ends():
    lapsym.testing.assert_confirmed(lapsym.design("p", speed=3), set={"m": 2}, claim_q="p", claim_speed=3)
