from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import lapsym
from lapsym import InputError

LINE = [0, 1, 3]


def test_directed_laplacians_use_out_degrees():
    graph = lapsym.build("directed-knn", LINE, k=1)
    assert graph.L_u.toarray().tolist() == [[1, -1, 0], [-1, 1, 0], [0, -1, 1]]
    assert graph.L_rw.sum(1).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("name", "keys", "weight"), [("knn", {}, 1), ("directed-knn", {"symmetrize": "mean"}, 0.5), ("mutual-knn", {}, 0)]
)
def test_symmetrisation_rules(name, keys, weight):
    assert lapsym.build(name, LINE, k=1, **keys).weights[1, 2] == weight


def test_the_normalised_laplacian_keeps_loops():
    np.testing.assert_allclose(
        lapsym.build("epsilon", [0, 1], h=2, loops=True).L_n.toarray(), [[0.5, -0.5], [-0.5, 0.5]]
    )


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("ambient", [1, 3, 50])
def test_the_kth_neighbour_has_full_weight_in_any_units(unit, ambient):
    points = unit * np.random.default_rng(0).normal(size=(700, ambient))
    expected = np.zeros((700, 700))
    np.put_along_axis(expected, np.argsort(cdist(points, points))[:, 1:8], 1, axis=1)
    assert np.array_equal(lapsym.build("directed-knn", points, k=7).weights.toarray(), expected)
    assert np.array_equal(lapsym.build("knn", points, k=7).weights.toarray(), np.maximum(expected, expected.T))


@pytest.mark.parametrize(
    ("keys", "formula"),
    [
        ({"r": "a(x)"}, lambda t, a, b: np.exp(-(t**2) / (a * b))),
        ({"kernel": "indicator", "bandwidth": "a(x)^2/a(y)"}, lambda t, a, b: 1.0 * (t <= a**2 / b)),
        (
            {"kernel": "(0.9 < t < 1)", "bandwidth": "max(a(x), a(y))"},
            lambda t, a, b: 1.0 * (abs(t / np.maximum(a, b) - 0.95) < 0.05),
        ),
        ({"weight": "t^2*exp(-t*a(y))", "row": "a(x)"}, lambda t, a, b: a * t**2 * np.exp(-t * b)),
    ],
)
def test_no_edge_is_missed_on_uneven_points(keys, formula):
    rng = np.random.default_rng(1)
    points, field = rng.standard_t(2, size=(900, 2)), rng.lognormal(0, 0.6, 900)
    expected = formula(cdist(points, points) / 0.2, field[:, None], field) * (1 - np.eye(900))
    found = lapsym.build(None, points, h=0.2, field={"a": field}, **keys).weights
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["self-tuning", "knn-corrected", "umap", "sinkhorn", "tsne"])
def test_a_symmetric_construction_gives_an_exactly_symmetric_matrix(name, sphere_points):
    weights = lapsym.build(name, sphere_points(500), k=80).weights
    assert (weights != weights.T).nnz == 0


def test_statistics_estimate_what_they_should(sphere_points):
    points = sphere_points(8000)
    by_kde = lapsym.build("directed-knn", points, k=40, row="kde(x)")
    assert np.mean(by_kde.degrees / 40) == pytest.approx(1 / (4 * np.pi), rel=0.03)
    scaled = lapsym.build("sinkhorn", points, h=0.1, set={"m": 2})
    np.testing.assert_allclose(scaled.degrees, 8000 * 0.1**2, rtol=1e-9)


def test_the_dimension_is_estimated_only_where_it_matters(sphere_points):
    points = sphere_points(3000, 3) @ np.linalg.qr(np.random.default_rng(0).normal(size=(50, 4)))[0].T
    assert lapsym.build("knn", points, k=10).m is None
    graph = lapsym.build("knn-corrected", points, k=10)
    assert graph.m == 3
    assert "estimated" in graph.notes[0]


def test_notes_say_what_to_change(sphere_points):
    assert "4 components, so h is too small" in lapsym.build(None, [0, 30, 60, 300], h=1).notes[0]
    assert "duplicates" in lapsym.build("epsilon", [*range(30), 4], h=1).notes[0]
    assert "radius is too large" in lapsym.build("knn", sphere_points(300), k=150).notes[0]
    assert lapsym.build("knn", sphere_points(3000), k=12).notes == []


@pytest.mark.parametrize(
    ("name", "points", "options", "message"),
    [
        ("self-tuning", [0, 0, 0, 1, 2, 4], {"k": 2}, "rows 0, 1, 2 .* duplicates"),
        ("knn", [0, np.nan, 3], {"k": 1}, "row 1"),
        ("knn", [0, 1, np.inf], {"k": 1}, "row 2"),
        ("knn", LINE, {"k": 3}, "only 2 others"),
        ("knn", LINE, {"k": 0}, "1 or more"),
        ("epsilon", LINE, {"h": -1}, "positive"),
        ("epsilon", LINE, {"h": 1, "omega": "p"}, "kde"),
        ("diffusion-map", LINE, {"h": 1}, "--set alpha"),
        ("target-measure", LINE, {"h": 1}, "--field target"),
        ("epsilon", np.linspace(0, 1, 90_000), {"h": 2}, "GiB"),
    ],
)
def test_refusals(name, points, options, message):
    with pytest.raises(InputError, match=message):
        lapsym.build(name, points, **options)


POINTS = np.array([[0.5, 1.0], [1.5, 2.25], [4.0, -1.0], [0.25, 3.0]])
ROWS = "0.5,1.0\n1.5,2.25\n4.0,-1.0\n0.25,3.0\n"


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "x,y\n" + ROWS,
        "\ufeffMy points,\r\n,\r\n" + ("x,y\n" + ROWS + ",\n\n").replace("\n", "\r\n"),
        ("x,y\n" + ROWS).replace(",", ";"),
        ROWS.replace(",", "\t"),
        ROWS.replace("\n", ",\n"),
        "# from numpy\n" + ROWS.replace(",", " "),
        pd.DataFrame(POINTS).to_csv(),
        pd.DataFrame(POINTS).to_csv(index=False),
        pd.DataFrame(POINTS, columns=["a, b", "c"], index=list("wxyz")).to_csv(quoting=1),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "points.CSV").write_bytes(text.encode())
    assert np.array_equal(lapsym.build("knn", tmp_path / "points.CSV", k=1).points, POINTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,oops\n" + ROWS, "line 2, column y: 'oops'"),
        ("NA,NA\n" + ROWS, "line 1"),
        (ROWS + "1,\n2,3\n", "line 5.*missing"),
        (ROWS + "1,2,3\n", "line 5: 3 values"),
        ("1,5;2,5\n3,5;4,5\n", "decimal point"),
        ("x,kind\n1,a\n2,b\n", "--columns"),
        (ROWS + "#N/A,1\n2,3\n", "line 5.*#N/A"),
        (ROWS + "nan,1\n", "line 5"),
        ("id,x\n" + "".join(f"{row},{row % 3}.5\n" for row in range(12)), "counts the rows.*--columns x"),
        ("", "no points"),
    ],
)
def test_tables_that_cannot_be_trusted(tmp_path, text, message):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        lapsym.build("knn", tmp_path / "points.csv", k=1)


def test_frames_columns_and_files(run):
    frame = pd.DataFrame({"label": list("abcd"), "x": POINTS[:, 0], "y": POINTS[:, 1], "mass": [1, 2, 3, 4]})
    expected = lapsym.build("target-measure", POINTS, h=2, field={"target": [1, 2, 3, 4]}, set={"m": 2})
    by_frame = lapsym.build("target-measure", frame, h=2, columns=["x", "y"], field={"target": "mass"}, set={"m": 2})
    assert (by_frame.weights != expected.weights).nnz == 0
    frame.to_csv("points.csv", index=False)
    assert (
        run(
            "build target-measure points.csv --h 2 --set m=2 --columns X,3 --field target=mass --matrix L_n -o L.npz"
        ).status
        == 0
    )
    assert (sparse.load_npz(Path("L.npz")) != expected.L_n).nnz == 0
