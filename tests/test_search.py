"""Both neighbour searches, the tree and the scan over all pairs, against distances that SciPy measures."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import lapsym
from lapsym.numeric.cloud import Cloud


def awkward_points(kind, axes, size=900):
    rng = np.random.default_rng(axes)
    noise = rng.normal(size=(size, axes))
    return {
        "ties": rng.integers(0, 6 if axes == 2 else 2, size=(size, axes)).astype(float),
        "duplicates": noise[rng.integers(0, 100, size)],
        # Single precision cannot tell the distances inside these clusters apart.
        "far tight clusters": 1e-3 * noise + 1e3 * (np.arange(size) % 2)[:, None],
        "outliers": noise * np.where(np.arange(size) < 3, 1e12, 1)[:, None],
    }[kind]


KINDS = ["ties", "duplicates", "far tight clusters", "outliers"]


@pytest.mark.parametrize("axes", [2, 40])
@pytest.mark.parametrize("kind", KINDS)
def test_the_nearest_are_exact(kind, axes):
    cloud = Cloud(awkward_points(kind, axes), threads=2)
    assert bool(cloud._scan) == (axes == 40)
    expected = np.sort(cdist(cloud.points, cloud.points, "sqeuclidean"))[:, 1:21]
    found, squares = cloud.nearest(slice(0, 900), 20)
    np.testing.assert_allclose(np.sort(squares), expected, rtol=1e-13)
    assert not np.any(found == np.arange(900)[:, None])
    np.testing.assert_allclose(cloud.map_nearest(lambda squares, _: squares[:, -1], 20), expected[:, -1], rtol=1e-13)


@pytest.mark.parametrize("axes", [2, 40])
@pytest.mark.parametrize("kind", ["far tight clusters", "outliers"])
@pytest.mark.parametrize("stretch", [0.97, 1.02, 1.2])
@pytest.mark.parametrize("loops", [False, True])
def test_no_edge_is_missed_inside_or_beyond_the_neighbour_radius(kind, axes, stretch, loops):
    points = awkward_points(kind, axes)
    distances = cdist(points, points)
    radii = stretch * np.sort(distances)[:, 9]
    expected = (distances <= np.maximum(radii[:, None], radii)) & (loops | ~np.eye(900, dtype=bool))
    found = lapsym.build("knn", points, k=9, kernel=f"(t <= {stretch})", loops=loops).weights
    assert np.array_equal(found.toarray(), expected)


@pytest.mark.parametrize("name", ["umap", "tsne", "lle", "scanpy-gauss"])
def test_the_graph_does_not_depend_on_the_search(name, monkeypatch):
    points = np.random.default_rng(0).normal(size=(800, 30))
    values = {"m": 5} | ({"reg": 0.001} if name == "lle" else {})
    scanned = lapsym.build(name, points, set=values).weights
    monkeypatch.setattr(Cloud, "_tree_is_of_no_use", lambda _: False)
    assert abs(lapsym.build(name, points, set=values).weights - scanned).max() < 1e-10
