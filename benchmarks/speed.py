"""Time lapsym beside its peers in one run, check that the results agree, and print the ratios.

    python benchmarks/speed.py

Peers get every core. Times are the best of two calls, so that compilation and imports are left out.
"""

import subprocess
import sys
import time
import tracemalloc
import warnings

import graphlearning
import graphtools
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.manifold import spectral_embedding
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import lapsym


def sphere(size, dimension=2, ambient=None):
    rng = np.random.default_rng(size)
    points = rng.normal(size=(size, dimension + 1))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points if ambient is None else points @ np.linalg.qr(rng.normal(size=(ambient, dimension + 1)))[0].T


def timed(task, calls=2):
    times = []
    for _ in range(calls):
        began = time.perf_counter()
        result = task()
        times.append(time.perf_counter() - began)
    return min(times), result


def same_matrix(ours, theirs):
    return abs(ours - sparse.csr_array(theirs)).max() < 1e-5


def race(job, ours, peers, agree=same_matrix, memory=True):
    seconds, result = timed(ours)
    peak = ""
    if memory:
        tracemalloc.start()
        ours()
        peak = f"{tracemalloc.get_traced_memory()[1] / 2**20:.0f}"
        tracemalloc.stop()
    for name, peer in peers.items():
        other, theirs = timed(peer)
        assert agree(result, theirs), f"{job}: {name} gives another result"
        print(f"| {job} | {seconds:.2f} | {peak} | {name} | {other:.2f} | {other / seconds:.1f} |", flush=True)


def sklearn_knn(points, k):
    directed = kneighbors_graph(points, k, n_jobs=-1)
    return directed.maximum(directed.T)


def script_knn(points, k):
    neighbours = cKDTree(points).query(points, k + 1, workers=-1)[1][:, 1:]
    directed = sparse.csr_array((np.ones(neighbours.size), neighbours.ravel(), np.arange(len(points) + 1) * k))
    return directed.maximum(directed.T)


def sklearn_gaussian(points, h):
    graph = radius_neighbors_graph(points, 3 * h, mode="distance", n_jobs=-1)
    graph.data = np.exp(-((graph.data / h) ** 2))
    return graph


def script_gaussian(points, h):
    pairs = cKDTree(points).query_pairs(3 * h, output_type="ndarray")
    weights = np.exp(-np.sum((points[pairs[:, 0]] - points[pairs[:, 1]]) ** 2, axis=1) / h**2)
    upper = sparse.csr_array((weights, pairs.T), shape=(len(points),) * 2)
    return upper + upper.T


def graphs():
    cases = {
        "n = 200,000, m = 2": sphere(200_000),
        "n = 2,000, m = 2": sphere(2000),
        "n = 100,000, m = 1": sphere(100_000, 1),
        "n = 50,000, m = 3": sphere(50_000, 3),
        "n = 20,000, m = 3 in R⁵⁰": sphere(20_000, 3, 50),
        "n = 10,000, noise in R⁵⁰": sphere(10_000, 49),
    }
    for label, points in cases.items():
        peers = {"scikit-learn": lambda x=points: sklearn_knn(x, 30)}
        peers |= {"SciPy script": lambda x=points: script_knn(x, 30)} if len(points) == 200_000 else {}
        race(f"kNN graph, {label}", lambda x=points: lapsym.build("knn", x, k=30).weights, peers)
    large, medium, h = cases["n = 200,000, m = 2"], sphere(30_000), 0.0092
    race(
        "Gaussian graph, n = 200,000",
        lambda: lapsym.build(None, large, kernel="exp(-t^2)*(t <= 3)", h=h).weights,
        {"scikit-learn": lambda: sklearn_gaussian(large, h), "SciPy script": lambda: script_gaussian(large, h)},
    )
    for name, keys, package, peer in [
        ("phate", {}, "graphtools", lambda: graphtools.Graph(medium, n_jobs=-1).K),
        ("graphlearning", {"k": 10}, "graphlearning", lambda: graphlearning.weightmatrix.knn(medium, 10)),
        (
            "lle",
            {"k": 10, "set": {"reg": 1e-3}},
            "scikit-learn",
            lambda: barycenter_kneighbors_graph(medium, 10, n_jobs=-1),
        ),
    ]:
        race(f"`{name}`, n = 30,000", lambda n=name, k=keys: lapsym.build(n, medium, **k).weights, {package: peer})


def eigenpairs():
    points = sphere(50_000)

    def theirs(solver):
        return spectral_embedding(
            sklearn_knn(points, 15), n_components=10, eigen_solver=solver, drop_first=False, random_state=0
        )

    def same_space(ours, other):
        """The first nine span whole eigenspaces of the sphere."""
        first, second = (np.linalg.qr(vectors[:, :9])[0] for vectors in (ours, other))
        return np.linalg.svd(first.T @ second)[1].min() > 0.999

    peers = {f"scikit-learn, {solver}": lambda s=solver: theirs(s) for solver in ("arpack", "amg")}
    ours = lambda: lapsym.spectrum("knn", points, k=15, set={"m": 2}).eigenvectors  # noqa: E731
    race("graph and 10 eigenpairs, n = 50,000", ours, peers, same_space)


def processes():
    def process(*words):
        return lambda: subprocess.run([sys.executable, *words], capture_output=True, check=True)

    for words in (["knn"], ["berry-harlim"], ["--kernel", "exp(-1/(1-t^2))*(t<1)"]):
        peers = {"`import sympy`": process("-c", "import sympy")}
        race(f"`derive {' '.join(words)}`", process("-m", "lapsym", "derive", *words), peers, lambda *_: True, False)
    points = sphere(200_000)
    peers = {"three scikit-learn kNN graphs": lambda: [sklearn_knn(points, 30) for _ in range(3)]}
    race("`verify knn`", process("-m", "lapsym", "verify", "knn"), peers, lambda *_: True, False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| job | lapsym, s | its peak, MiB | peer | peer, s | peer/lapsym |\n|---|---|---|---|---|---|")
    for part in (graphs, eigenpairs, processes):
        if len(sys.argv) == 1 or part.__name__ in sys.argv:
            part()
