"""Time lapsym beside its peers in one run, check that the results agree, and print the ratios.

    python benchmarks/speed.py [graphs libraries eigenpairs files symbolic checks scaling ten_million]

With no part named it runs all but the last. Times are the best of three, so compilation is left out, and so are
imports unless the job is a command. Memory is the peak of a command's process, or of a function's arrays.
"""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import peers
from scipy import sparse

import lapsym

AWKWARD_KERNELS = [
    "(1+t^2)^(-nu)",
    "exp(-1/(1-t^2))*(t<1)",
    "exp(-t^2)*(t<3)",
    "cos(pi*t/2)*(t<1)",
    "(t>0.9)*(t<1)",
    "max(1-t^2, 0)",
]


def sphere(size, dimension=2, ambient=None):
    rng = np.random.default_rng(size)
    points = rng.normal(size=(size, dimension + 1))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points if ambient is None else points @ np.linalg.qr(rng.normal(size=(ambient, dimension + 1)))[0].T


def clusters(size):
    """Like fifty principal components of single cells: twelve groups, and variances that fall off."""
    rng = np.random.default_rng(size)
    centres = 3 * rng.normal(size=(12, 50))
    return (centres[rng.integers(12, size=size)] + rng.normal(size=(size, 50))) / np.sqrt(np.arange(1, 51))


class Process:
    def __init__(self, *words):
        self.words, self.peak = [sys.executable, *words], 0.0

    def __call__(self):
        # GNU time starts it, as a child of this large process would begin with this process's peak.
        done = subprocess.run(["time", "-f", "%M", *self.words], capture_output=True, text=True, check=True)
        self.peak = int(done.stderr.split()[-1]) / 2**10


def command(line):
    return Process("-m", "lapsym", *shlex.split(line))


def timed(task, calls=3):
    times = []
    for _ in range(calls):
        began = time.perf_counter()
        result = task()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_of(task):
    if isinstance(task, Process):
        return task.peak
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return peak


def same_matrix(ours, theirs):
    """Some peers work in single precision."""
    return abs(ours - sparse.csr_array(theirs)).max() < 1e-4 * ours.max()


def race(job, ours, rivals=None, agree=None, calls=3):
    seconds, result = timed(ours, calls)
    row = f"| {job} | {seconds:.3g} | {peak_of(ours):,.0f} |"
    for name, rival in (rivals or {}).items():
        other, theirs = timed(rival, calls)
        assert agree is None or agree(result, theirs), f"{job}: {name} gives another result"
        print(f"{row} {name} | {other:.3g} | {other / seconds:.1f} |", flush=True)
        row = "| | | |"
    if not rivals:
        print(f"{row} | | |", flush=True)


def weights(name, points, **keys):
    return lapsym.build(name, points, **keys).weights


def graphs():
    large, h = sphere(200_000), 0.0092
    rivals = {"scikit-learn": peers.sklearn_knn, "SciPy script": peers.script_knn}
    for label, points in {
        "n = 200,000": large,
        "n = 2,000": sphere(2000),
        "n = 100,000, m = 1": sphere(100_000, 1),
        "n = 50,000, m = 3": sphere(50_000, 3),
        "n = 20,000, m = 3 in R⁵⁰": sphere(20_000, 3, 50),
        "n = 20,000, clusters in R⁵⁰": clusters(20_000),
        "n = 10,000, noise in R⁵⁰": sphere(10_000, 49),
    }.items():
        chosen = {name: partial(rivals[name], points, 30) for name in list(rivals)[: 2 if points.shape[1] == 3 else 1]}
        race(f"kNN graph, {label}", partial(weights, "knn", points, k=30), chosen, same_matrix)
    rivals = {"scikit-learn": peers.sklearn_gaussian, "SciPy script": peers.script_gaussian}
    ours = partial(weights, None, large, kernel="exp(-t^2)*(t <= 3)", h=h)
    race("Gaussian graph, n = 200,000", ours, {name: partial(rivals[name], large, h) for name in rivals}, same_matrix)


def libraries():
    for name, size, keys, package, rival in [
        ("sklearn-spectral", 100_000, {}, "scikit-learn", peers.sklearn_spectral),
        ("umap", 100_000, {}, "umap-learn", peers.umap_graph),
        ("scanpy-gauss", 30_000, {}, "scanpy", peers.scanpy_gauss),
        ("phate", 30_000, {}, "graphtools", peers.graphtools_kernel),
        ("pydiffmap", 30_000, {"h": 0.02}, "pydiffmap", partial(peers.pydiffmap_kernel, h=0.02)),
        ("graphlearning", 100_000, {"k": 10}, "graphlearning", peers.graphlearning_knn),
        ("tsne", 4000, {}, "scikit-learn, exact", peers.sklearn_tsne),
        ("lle", 30_000, {"k": 10, "set": {"reg": 1e-3}}, "scikit-learn", peers.sklearn_lle),
    ]:
        points = sphere(size)
        ours = partial(weights, name, points, **keys)
        race(f"`{name}`, n = {size:,}", ours, {package: partial(rival, points)}, same_matrix)


def same_space(ours, theirs):
    """The first nine span whole eigenspaces of the sphere."""
    first, second = (np.linalg.qr(vectors[:, :9])[0] for vectors in (ours, theirs))
    return np.linalg.svd(first.T @ second)[1].min() > 0.999


def residual(matrix, vectors):
    """Of the normalised Laplacian: the largest, over the largest eigenvalue."""
    root = np.sqrt(matrix.sum(1))[:, None]
    unit = vectors * root / np.linalg.norm(vectors * root, axis=0)
    image = unit - matrix @ (unit / root) / root
    values = np.sum(unit * image, 0)
    return np.linalg.norm(image - unit * values, axis=0).max() / values.max()


def eigenpairs():
    for size in (50_000, 3000):
        points = sphere(size)

        def ours(points=points):
            return lapsym.spectrum("knn", points, k=15, set={"m": 2}).eigenvectors

        def labelled(name, task, points=points):
            return f"{name}, residual {residual(weights('knn', points, k=15), task()):.0e}"

        settings = {"ARPACK": ("arpack", 1e-3), "AMG": ("amg", "auto"), "AMG with `eigen_tol=1e-7`": ("amg", 1e-7)}
        rivals = {name: partial(peers.sklearn_eigenvectors, points, *setting) for name, setting in settings.items()}
        rivals = {labelled(f"scikit-learn, {name}", task): task for name, task in rivals.items()}
        race(labelled(f"10 eigenpairs, n = {size:,}", ours), ours, rivals, same_space)


def files():
    for name, size, source in [
        ("build", 200_000, "points.csv"),
        ("build", 200_000, "points.npy"),
        ("build", 2000, "points.csv"),
        ("spectrum", 50_000, "points.npy"),
    ]:
        np.save("points.npy", sphere(size))
        np.savetxt("points.csv", sphere(size), delimiter=",")
        flags, suffix, load, agree = {
            "build": ("--k 30 -o", "npz", sparse.load_npz, same_matrix),
            "spectrum": ("--k 15 --set m=2 --vectors", "npy", np.load, same_space),
        }[name]
        ours = command(f"{name} knn {source} {flags} ours.{suffix}")
        rival = Process(peers.__file__, name, source, f"theirs.{suffix}")
        race(f"`lapsym {name} knn {source}`, n = {size:,}", ours, {"scikit-learn script": rival})
        assert agree(load(f"ours.{suffix}"), load(f"theirs.{suffix}"))


def symbolic():
    """No other tool does these, so the yardstick is a process that only imports SymPy."""
    yardstick = {"`import sympy`": Process("-c", "import sympy")}
    entries = [name for name in lapsym.catalog.names() if lapsym.catalog.load(name).weight is None]
    lines = [f"derive {name}" for name in entries] + [f"derive --kernel '{kernel}'" for kernel in AWKWARD_KERNELS]
    slowest = max(lines, key=lambda line: timed(command(line), 2)[0])
    race(f"`lapsym {slowest}`, the slowest of {len(lines)}", command(slowest), yardstick)
    for line in ("derive knn", "derive umap", "design --q 1 --speed 1", "compare knn umap directed-knn", "list"):
        race(f"`lapsym {line}`", command(line), yardstick)
    # SymPy remembers its work, so only the first call is timed.
    race("`derive`, `design` and `compare` as above, as functions", first_calls, calls=1)


def first_calls():
    lapsym.derive("knn"), lapsym.design(q=1, speed=1), lapsym.compare("knn", "umap", "directed-knn")


def checks():
    points = sphere(200_000)
    yardstick = {"three scikit-learn kNN graphs": lambda: [peers.sklearn_knn(points, 30) for _ in range(3)]}
    race("`lapsym verify knn`", command("verify knn"), yardstick)
    race("`verify`, as a function", partial(lapsym.verify, "knn", rng=0), yardstick)
    builder = Path(__file__).with_name("library_builders.py")
    race("`lapsym audit` of scikit-learn", command(f"audit {builder}:sklearn_10_neighbours --set m=2"), calls=1)
    race("`audit`, as a function", partial(lapsym.audit, partial(peers.script_knn, k=10), set={"m": 2}, rng=0), calls=1)


def large_check(size):
    return command(f"verify knn --set m=2 --backend sampled --n {size} --k 30")


def scaling():
    # A shell starts background jobs with this signal ignored, and children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for size in (100_000, 1_000_000):
        race(f"kNN graph, n = {size:,}", partial(weights, "knn", sphere(size), k=30))
    for size in (100_000, 1_000_000):
        race(f"`lapsym verify knn --n {size} --k 30`", large_check(size), calls=1)
    with subprocess.Popen(large_check(3_000_000).words, stderr=subprocess.DEVNULL) as running:
        time.sleep(8)
        running.send_signal(signal.SIGINT)
        print(f"| Stopping it with Ctrl-C | {timed(running.wait, 1)[0]:.3g} | | | | |")


def ten_million():
    race("`lapsym verify knn --n 10000000 --k 30`", large_check(10_000_000), calls=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [graphs, libraries, eigenpairs, files, symbolic, checks, scaling, ten_million]
    print("| job | lapsym, s | its peak, MiB | peer | peer, s | peer/lapsym |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in [part for part in parts if part.__name__ in sys.argv] or parts[:-1]:
            part()
