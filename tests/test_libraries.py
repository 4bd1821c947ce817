"""Each library entry builds the matrix that the library itself builds."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, squareform
from sklearn.manifold import SpectralEmbedding, _t_sne
from sklearn.neighbors import kneighbors_graph

import lapsym

# One worker takes these, so that UMAP is compiled once.
pytestmark = pytest.mark.xdist_group("libraries")
POINTS = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32).astype(float)


def assert_same(name, theirs, tolerance=1e-10, **options):
    ours, theirs = lapsym.build(name, POINTS, **options).weights.toarray(), sparse.csr_array(theirs).toarray()
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * theirs.max())


def test_scikit_learn():
    assert_same("sklearn-spectral", SpectralEmbedding().fit(POINTS).affinity_matrix_, k=29)
    assert_same("directed-knn", kneighbors_graph(POINTS, 7), k=7)


def test_scikit_learn_takes_our_weights():
    weights = lapsym.build("sklearn-spectral", POINTS, k=29).weights
    ours, theirs = SpectralEmbedding(affinity="precomputed", random_state=0), SpectralEmbedding(random_state=0)
    np.testing.assert_allclose(ours.fit_transform(weights), theirs.fit_transform(POINTS), atol=1e-8)


def test_tsne():
    """scikit-learn searches for the widths in single precision, and stops at an entropy within 1e-5."""
    assert_same(
        "tsne", 300 * squareform(_t_sne._joint_probabilities(cdist(POINTS, POINTS, "sqeuclidean"), 30, 0)), 1e-5
    )


def test_umap(optional):
    assert_same("umap", optional("umap").UMAP(transform_mode="graph").fit(POINTS).graph_, 1e-5)


def test_scanpy(optional):
    scanpy = optional("scanpy")
    for name, method in [("scanpy-gauss", "gauss"), ("umap", "umap")]:
        cells = scanpy.AnnData(POINTS)
        scanpy.pp.neighbors(cells, method=method)
        assert_same(name, cells.obsp["connectivities"], 1e-5)
    neighbors = scanpy.Neighbors(cells)
    neighbors.compute_transitions()
    ours = np.eye(300) - lapsym.build("scanpy-diffmap", POINTS).L_n.toarray()
    np.testing.assert_allclose(ours, neighbors.transitions_sym.toarray(), rtol=0, atol=1e-5)


def test_phate(optional):
    assert_same("phate", optional("graphtools").Graph(POINTS).K, 1e-5)


def test_pydiffmap(optional):
    fitted = optional("pydiffmap.diffusion_map").DiffusionMap.from_sklearn(epsilon=0.09).fit(POINTS)
    assert_same("pydiffmap", fitted.kernel_matrix @ sparse.diags_array(fitted.right_norm_vec), h=0.3)
    np.testing.assert_allclose(
        -lapsym.build("pydiffmap", POINTS, h=0.3).L_rw.toarray() / 0.09, fitted.L.toarray(), atol=1e-10
    )


@pytest.mark.parametrize(
    ("name", "kernel"), [("graphlearning", "gaussian"), ("graphlearning-symgaussian", "symgaussian")]
)
def test_graphlearning(optional, name, kernel):
    assert_same(name, optional("graphlearning").weightmatrix.knn(POINTS, 10, kernel=kernel), k=10)


def test_cknn_by_its_definition():
    distances = cdist(POINTS, POINTS)
    radii = np.sort(distances)[:, 9]
    assert_same("cknn", 1.0 * (distances < 1.1 * np.sqrt(np.outer(radii, radii))), k=9, set={"delta": 1.1})
