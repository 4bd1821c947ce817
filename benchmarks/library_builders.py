"""Popular libraries' graphs at their defaults, for `lapsym audit`. Run this file for the table in docs/audit.md."""

import warnings
from importlib.metadata import version

import lapsym


def sklearn_10_neighbours(points):
    """The graph of SpectralClustering's default, which that class will not return without clustering it."""
    from sklearn.manifold import SpectralEmbedding

    return SpectralEmbedding(n_neighbors=10)._get_affinity_matrix(points)


def sklearn_embedding(points):
    from sklearn.manifold import SpectralEmbedding

    return SpectralEmbedding()._get_affinity_matrix(points)


def umap(points):
    from umap import UMAP

    return UMAP(transform_mode="graph").fit(points).graph_


def scanpy(points):
    import scanpy

    cells = scanpy.AnnData(points)
    scanpy.pp.neighbors(cells)
    return cells.obsp["connectivities"]


def graphtools(points):
    import graphtools

    return graphtools.Graph(points).K


def graphlearning(points):
    import graphlearning

    return graphlearning.weightmatrix.knn(points, 10)


def pydiffmap(points):
    from pydiffmap.diffusion_map import DiffusionMap

    model = DiffusionMap.from_sklearn().construct_Lmat(points)
    return model.kernel_matrix.multiply(model.right_norm_vec[None, :])


BUILDERS = {
    sklearn_10_neighbours: "scikit-learn",
    sklearn_embedding: "scikit-learn",
    umap: "umap-learn",
    scanpy: "scanpy",
    graphtools: "graphtools",
    graphlearning: "graphlearning",
    pydiffmap: "pydiffmap",
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| builder | version | m = 1 | m = 2 | m = 3 | findings |\n|---|---|---|---|---|---|")
    for builder, package in BUILDERS.items():
        found = lapsym.audit(builder, rng=0, budget=0.25).measurements
        cells = [f"{q.estimate:z.2f} ± {q.high - q.estimate:.2f}" for q in (item.exponents["q"] for item in found)]
        kinds = dict.fromkeys(kind for item in found for kind in item.findings)
        print(f"| `{builder.__name__}` | {version(package)} | {' | '.join(cells)} | {', '.join(kinds)} |", flush=True)
