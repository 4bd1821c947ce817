"""What a user would run in place of lapsym, with exact neighbours and every core.

As a script, `peers.py build|spectrum POINTS OUTPUT` does the job of that command. So imports wait until needed.
"""

import sys

import numpy as np
from scipy import sparse


def sklearn_knn(points, k):
    from sklearn.neighbors import kneighbors_graph

    directed = kneighbors_graph(points, k, n_jobs=-1)
    return directed.maximum(directed.T)


def script_knn(points, k):
    from scipy.spatial import cKDTree

    neighbours = cKDTree(points).query(points, k + 1, workers=-1)[1][:, 1:]
    directed = sparse.csr_array((np.ones(neighbours.size), neighbours.ravel(), np.arange(len(points) + 1) * k))
    return directed.maximum(directed.T)


def sklearn_gaussian(points, h):
    from sklearn.neighbors import radius_neighbors_graph

    graph = radius_neighbors_graph(points, 3 * h, mode="distance", n_jobs=-1)
    graph.data = np.exp(-((graph.data / h) ** 2))
    return graph


def script_gaussian(points, h):
    from scipy.spatial import cKDTree

    pairs = cKDTree(points).query_pairs(3 * h, output_type="ndarray")
    weights = np.exp(-np.sum((points[pairs[:, 0]] - points[pairs[:, 1]]) ** 2, axis=1) / h**2)
    upper = sparse.csr_array((weights, pairs.T), shape=(len(points),) * 2)
    return upper + upper.T


def sklearn_spectral(points):
    from sklearn.manifold import SpectralEmbedding

    return SpectralEmbedding(n_neighbors=10, n_jobs=-1)._get_affinity_matrix(points)


def sklearn_lle(points):
    from sklearn.manifold._locally_linear import barycenter_kneighbors_graph

    return barycenter_kneighbors_graph(points, 10, n_jobs=-1)


def sklearn_tsne(points):
    from scipy.spatial.distance import cdist, squareform
    from sklearn.manifold._t_sne import _joint_probabilities

    return len(points) * squareform(_joint_probabilities(cdist(points, points, "sqeuclidean"), 30, 0))


def sklearn_eigenvectors(points, solver, tolerance=1e-3):
    from sklearn.manifold import spectral_embedding

    return spectral_embedding(
        sklearn_knn(points, 15),
        n_components=10,
        eigen_solver=solver,
        eigen_tol=tolerance,
        drop_first=False,
        random_state=0,
    )


def umap_graph(points):
    from sklearn.neighbors import NearestNeighbors
    from umap.umap_ import fuzzy_simplicial_set

    distances, neighbours = NearestNeighbors(n_neighbors=15, n_jobs=-1).fit(points).kneighbors(points)
    return fuzzy_simplicial_set(points, 15, None, "euclidean", knn_indices=neighbours, knn_dists=distances)[0]


def scanpy_gauss(points):
    import scanpy

    scanpy.settings.n_jobs, cells = -1, scanpy.AnnData(points)
    scanpy.pp.neighbors(cells, method="gauss", transformer="sklearn")
    return cells.obsp["connectivities"]


def graphtools_kernel(points):
    import graphtools

    return graphtools.Graph(points, n_jobs=-1).K


def graphlearning_knn(points):
    import graphlearning

    return graphlearning.weightmatrix.knn(points, 10)


def pydiffmap_kernel(points, h):
    from pydiffmap.diffusion_map import DiffusionMap

    model = DiffusionMap.from_sklearn(epsilon=h**2, neighbor_params={"n_jobs": -1}).construct_Lmat(points)
    return model.kernel_matrix @ sparse.diags_array(model.right_norm_vec)


if __name__ == "__main__":
    command, source, output = sys.argv[1:]
    loaded = np.load(source) if source.endswith(".npy") else np.loadtxt(source, delimiter=",")
    if command == "build":
        sparse.save_npz(output, sklearn_knn(loaded, 30), compressed=False)
    else:
        np.save(output, sklearn_eigenvectors(loaded, "arpack"))
