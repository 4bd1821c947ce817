import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import lapsym
from lapsym.testing import assert_implements

pytestmark = pytest.mark.xdist_group("audit")
QUICK = {"set": {"m": 1}, "n": 1600, "budget": 0.25, "rng": 0}


def directed(points):
    return kneighbors_graph(points, 15)


def either(points):
    return directed(points).maximum(directed(points).T)


def lapsym_builder(name=None, **keys):
    return lambda points: lapsym.build(name, points, k=round(len(points) ** 0.5 / 3), **keys)


@pytest.mark.parametrize(("builder", "dimension", "q"), [(either, 1, -1), (either, 3, 1 / 3), (directed, 2, 2)])
def test_exponents_at_fifteen_neighbours(builder, dimension, q):
    report = lapsym.audit(builder, set={"m": dimension}, rng=0)
    for found, true in [(report.q_exponent, q), (report.speed_exponent, -2 / dimension)]:
        assert found["low"] <= true <= found["high"] <= found["low"] + 0.1
    assert ("knn" in report.matches[dimension]) == (builder is either)
    assert bool(report.findings) == (builder is directed)


def normalised(weights):
    return sparse.diags_array(1 / sparse.csr_array(weights).sum(1)) @ weights


def test_a_transition_matrix_has_the_exponents_of_its_weights():
    assert lapsym.audit(lambda points: normalised(either(points)), "knn", set={"m": 1}, rng=0).verdict == "confirmed"


def test_normalising_a_directed_graph_widens_the_interval_to_hold_the_truth():
    def builder(points):
        radii = kneighbors_graph(points, 15, mode="distance").max(1).toarray().ravel()
        return normalised(directed(points) @ sparse.diags_array(1 / radii))

    report = lapsym.audit(builder, set={"m": 1}, rng=0)
    assert report.q_exponent["low"] < 4 < report.q_exponent["high"]
    assert "divided by their sums" in " ".join(report.findings)


@pytest.mark.parametrize(
    ("factor", "direction"),
    [
        (lambda x, y: np.exp(0.2 * (x[1] + y[1])), "x2"),
        (lambda x, y: np.exp(2 * (x[1] * y[2] - x[2] * y[1])), "a turn from x2 to x3"),
    ],
)
def test_a_drift_across_the_density_is_refuted(factor, direction):
    def builder(points):
        graph = either(points).tocoo()
        graph.data *= factor(points[graph.row].T, points[graph.col].T)
        return graph

    report = lapsym.audit(builder, "knn", set={"m": 2}, budget=0.25, rng=0)
    assert [check.quantity for check in report.checks if check.verdict == "refuted"] == [f"q: shape along {direction}"]
    assert not report.matches


def test_rows_in_another_order_match_nothing():
    report = lapsym.audit(lambda points: either(points[np.argsort(points[:, 0])]), **QUICK)
    assert "order of the input" in " ".join(report.findings)
    assert not report.matches.get(1)


def test_small_integer_and_dense_matrices_give_the_same_result():
    options = QUICK | {"n": 400}
    expected = lapsym.audit(lambda points: 100 * either(points), **options).q_exponent
    for builder in (lambda points: (100 * either(points)).astype(np.int8), lambda points: either(points).toarray() > 0):
        assert lapsym.audit(builder, **options).q_exponent == pytest.approx(expected)


@pytest.mark.parametrize(
    ("right", "wrong", "construction", "keys"),
    [
        (either, directed, "knn", {}),
        (
            *(lapsym_builder("diffusion-map", set={"m": 2, "alpha": alpha}) for alpha in (0.5, -0.5)),
            "diffusion-map",
            {"alpha": 0.5},
        ),
        (
            *(lapsym_builder("knn", r=radius, set={"m": 2}) for radius in ("knn(x)", "knn(x)^2")),
            "knn",
            {},
        ),
    ],
    ids=["symmetrisation forgotten", "sign of alpha flipped", "radius squared"],
)
def test_planted_bugs_are_refuted(right, wrong, construction, keys):
    options = {"set": {"m": 2, **keys}, "manifold": "unit-volume-sphere", "n": 3000}
    assert_implements(right, construction, **options)
    with pytest.raises(AssertionError, match=r"^refuted"):
        assert_implements(wrong, construction, budget=0.25, **options)


def broken(points):
    weights = either(points).tolil()
    weights[0, 1], weights[2, 3] = np.nan, -np.random.default_rng().uniform()
    return weights + sparse.eye(len(points))


@pytest.mark.parametrize(
    ("builder", "kinds"),
    [
        (broken, {"non-finite", "negative", "self-loops", "random"}),
        (lambda points: radius_neighbors_graph(points, 0.2), {"not shrinking"}),
        (
            lambda points: (
                directed(points).minimum(directed(points).T).multiply(np.equal.outer(*[points[:, 1] > 0] * 2))
            ),
            {"components"},
        ),
        (lapsym_builder("self-tuning", omega="1 + (knn(x)/5)^3", set={"m": 1}), {"no power law"}),
    ],
)
def test_findings(builder, kinds):
    assert kinds <= set(lapsym.audit(builder, **QUICK).measurements[0].findings)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1/0", "mine.py:graph raised ZeroDivisionError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("return points", "returned an array of shape (4000, 2)"),
        ("return None", "NoneType"),
        ("return (", "SyntaxError"),
    ],
)
def test_a_failing_builder_is_named(run, body, message):
    Path("mine.py").write_text(f"def graph(points):\n    {body}\n")
    result = run("audit mine.py:graph")
    assert result.status == 2
    assert message in result.stderr


def test_from_the_command_line(run):
    Path("mine.py").write_text(
        "import lapsym\ndef graph(points):\n    print('noise')\n    return lapsym.build('knn', points, k=15)\n"
    )
    result = run("audit mine.py:graph --set m=1 --n 800 --claim-q p --json --plot curve.png")
    assert result.status == 1
    assert json.loads(result.stdout)["q_exponent"]["estimate"] == pytest.approx(-1, abs=0.1)
    assert Path("curve.png").stat().st_size > 10_000
