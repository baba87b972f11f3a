"""Fits on centers: against the exact solvers, against QR, and from files."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.spatial.distance import cdist

from radonfit import RadonClassifier, RadonRegressor, load, radon


def problem(n, dim, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, dim))
    f = np.sin(4 * X[:, 0]) + np.abs(X[:, -1] - X[:, 0]) ** 2
    return X, f + 0.1 * rng.normal(size=n), f


@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("operator", ["linear", "thin_plate", "quintic", "gaussian", "tanh"])
def test_with_every_point_a_center_it_is_the_exact_solution(operator, dim):
    (X, y, _), (new, _, _) = problem(400, dim), problem(100, dim, 1)
    weights, both = 1.0 + np.arange(400) % 3, np.c_[y, 100 * y**2]
    for lam in [1e-3, 1] + [0] * (dim > 1 and operator in ("linear", "thin_plate")):
        given = {"operator": operator, "lam": lam, "length": 1.0}
        exact = RadonRegressor(solver="direct", **given).fit(X, both, weights)
        model = RadonRegressor(solver="centers", **given).fit(X, both, weights)
        assert_allclose(model.predict(new) / [1, 100], exact.predict(new) / [1, 100], atol=1e-6)
        assert model.objective_ == pytest.approx(exact.objective_, rel=1e-6, abs=1e-9)
        assert model.report_["centers"] is None


@pytest.mark.parametrize("loss", ["huber:0.1", "logistic", "poisson"])
def test_the_smooth_losses_too(loss):
    X, y, _ = problem(300, 3)
    y = {"logistic": y > 0.6, "poisson": np.round(3 * np.exp(y))}.get(loss, y)
    exact, model = (
        RadonRegressor(operator="cubic", lam=0.01, loss=loss, solver=solver).fit(X, y)
        for solver in ("direct", "centers")
    )
    assert model.objective_ == pytest.approx(exact.objective_, rel=1e-6)
    assert_allclose(model.predict(X), exact.predict(X), atol=1e-3, rtol=1e-3)


def saved_centers(model, tmp_path):
    import msgpack

    model.save(tmp_path / "model")
    body = msgpack.unpackb((tmp_path / "model").read_bytes()[16:])
    centers = np.reshape(body["remainder"]["kernel_sum"]["centers"], (-1, model.n_features_in_))
    return radon.scaling(model)[0] + body["inputs"]["unit"] * centers


@pytest.mark.parametrize(
    ("operator", "kernel", "lam"),
    [
        ("inverse_quadratic", lambda r: 1 / (1 + r**2), 1e-6),
        ("multiquadric", lambda r: -np.sqrt(1 + r**2), 1e-4),
        ("linear", lambda r: -r / 4, 0.1),
    ],
)
def test_a_long_table_gives_the_least_squares_solution_by_qr(operator, kernel, lam, tmp_path):
    (X, y, _), (new, _, _) = problem(60_000, 3), problem(100, 3, 1)
    given = {"operator": operator, "length": 1.0, "lam": lam, "scale": "none"}
    model = RadonRegressor(n_centers=600, **given).fit(X, y)
    centers = saved_centers(model, tmp_path)
    constants = int(operator != "inverse_quadratic")
    allowed = null_space(np.ones((constants, len(centers)))) if constants else np.eye(len(centers))

    def design(points):
        return np.c_[kernel(cdist(points, centers)) @ allowed, np.ones((len(points), constants))]

    values, vectors = np.linalg.eigh(allowed.T @ kernel(cdist(centers, centers)) @ allowed)
    root = np.sqrt(lam * values.clip(1e-16))[:, None] * vectors.T
    stacked = np.r_[design(X), np.c_[root, np.zeros((len(root), constants))]]
    target = np.r_[y, np.zeros(len(root))]
    triangle = np.linalg.qr(np.c_[stacked, target], mode="r")
    solution = np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1])
    assert_allclose(model.predict(new), design(new) @ solution, atol=1e-4)
    assert model.objective_ == pytest.approx(triangle[-1, -1] ** 2, rel=1e-6)
    assert model.report_["training_error"] == pytest.approx(np.std(model.predict(X) - y), rel=1e-6)


def test_auto_moves_to_centers_when_it_must_and_says_so():
    (X, y, _), (new, noisy, f) = problem(120_000, 5), problem(4000, 5, 1)
    model = RadonRegressor(memory_limit="90MB").fit(X, y)
    report = model.report_
    assert (report["solver"], report["rows"]) == ("centers", len(X)) and 100 < report[
        "centers"
    ] < 2000
    assert any("approximation" in note for note in report["notes"])
    assert np.std(model.predict(new) - f) < 0.01
    assert report["validation_error"] == pytest.approx(0.1, rel=0.05)
    lower, upper = model.predict_interval(new).T
    assert np.mean((lower < noisy) & (noisy < upper)) == pytest.approx(0.9, abs=0.02)
    few = np.tile(X[:300], (400, 1))
    assert RadonRegressor().fit(few, y).report_["solver"] == "direct"


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_classes_with_a_rare_one(loss):
    (X, y, _), (new, _, f) = problem(40_000, 4), problem(2000, 4, 1)
    labels = np.digitize(y, [0.3, 0.9]) * 10
    labels[7] = 99
    model = RadonClassifier(n_centers=150, loss=loss).fit(X, labels)
    assert_array_equal(model.classes_, [0, 10, 20, 99])
    assert model.score(new, np.digitize(f, [0.3, 0.9]) * 10) > 0.95


def test_neither_order_nor_threads_nor_copies_matter():
    X, y, _ = problem(30_000, 4)
    weights, order = np.arange(len(X)) % 3, np.argsort(y)
    first = RadonRegressor(n_centers=100).fit(X, y, weights).predict(X[:50])
    copies = np.repeat(order, weights[order])
    other = RadonRegressor(n_centers=100, n_threads=1).fit(X[copies], y[copies]).predict(X[:50])
    assert_allclose(other, first, atol=1e-7)


@pytest.fixture
def table():
    X, y, _ = problem(40_000, 3)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.resize(["u", "v"], len(X)), y=y)
    frame.loc[39_990, "kind"] = "rare"
    return frame.assign(id=frame.index.astype(str) + "r")


def test_files_and_folders_give_the_model_of_the_table(table, command, tmp_path):
    inputs = table.drop(columns="y")
    expected = RadonRegressor(n_centers=100).fit(inputs, table["y"]).predict(inputs)
    (tmp_path / "parts/more").mkdir(parents=True)
    table.to_parquet(tmp_path / "whole")
    table[:0].to_csv(tmp_path / "parts/0.csv", index=False)
    table[:9].to_csv(tmp_path / "parts/2.csv", index=False)
    table[9:25_000].to_csv(tmp_path / "parts/10.csv", index=False, sep=";", decimal=",")
    table[25_000:].to_parquet(tmp_path / "parts/more/a.parquet")
    (tmp_path / "parts/_SUCCESS").write_text("done")
    for source in ("whole", "parts"):
        command("fit", source, "--target", "y", "--n-centers", 100, "-o", "model")
        assert_allclose(load(tmp_path / "model").predict(inputs), expected, atol=1e-7)
        written = command("predict", "model", source, "--memory-limit", "1MB").stdout
        rows = pd.read_csv(io.BytesIO(written))
        assert_array_equal(rows["id"], table["id"])
        assert_allclose(rows["prediction"], expected, atol=1e-7)
    network = command("fit", "parts", "--target", "y", "--p", 1, "--lam", 100, "--json").stdout
    assert json.loads(network)["rows"] == len(table)

    table[:5].assign(x1=[1, 2, None, 4, 5]).to_csv(tmp_path / "parts/3.csv", index=False)
    fit = ["fit", "parts", "--target", "y", "--n-centers", 100]
    assert "line 4 of parts/3.csv has no value" in command(*fit, status=1).stderr
    assert (
        "missing values or classes of weight zero were left out: 1."
        in command(*fit, "--missing=drop").stderr
    )
    table[:5].drop(columns="x1").to_csv(tmp_path / "parts/3.csv", index=False)
    assert "3.csv: its columns are" in command(*fit, status=1).stderr


def test_a_file_above_the_memory_limit_is_streamed(command, tmp_path):
    X, y, _ = problem(1_000_000, 3)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(tmp_path / "table")
    fitted = command("fit", "table", "--target", "y", "--memory-limit", "55MB", "--json", "-v")
    report = json.loads(fitted.stdout)
    assert (report["solver"], report["rows"]) == ("centers", len(X))
    assert report["training_error"][0] < 0.101 and "summing the rows" in fitted.stderr


@pytest.mark.parametrize(
    "options", [{"p": 1}, {"loss": "absolute"}, {"lam": "noise:1"}, {"solver": "direct"}]
)
def test_what_centers_cannot_do_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} is .* for a fit on centers"):
        RadonRegressor(n_centers=10, **options).fit(*problem(30, 2)[:2])
