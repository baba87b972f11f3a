"""Standard deviations against a plain Gaussian process, intervals, the flag, and the clamp."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from radonfit import RadonRegressor, load


def noisy(n, d, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, d))
    return X, np.sin(3 * X[:, 0]) + X[:, -1] ** 2 + 0.1 * rng.normal(size=n)


def kriging_deviation(kernel, trend, X, y, noise, T):
    """Universal kriging from the bordered system, at the restricted likelihood's amplitude."""
    P = trend(X)
    system = np.block([[kernel(cdist(X, X)) + np.diag(noise), P], [P.T, 0 * P.T @ P]])
    right = np.c_[kernel(cdist(T, X)), trend(T)].T
    amplitude = y @ np.linalg.solve(system, np.r_[y, 0 * P[0]])[: len(y)] / (len(y) - P.shape[1])
    return np.sqrt(-amplitude * np.sum(right * np.linalg.solve(system, right), axis=0))


def affine(X):
    return np.c_[np.ones(len(X)), X]


@pytest.mark.parametrize(
    ("operator", "d", "n", "solver", "lam", "kernel", "trend"),
    [
        ("cubic", 1, 80, "direct", 1e-3, lambda r: r**3 / 12, affine),
        (
            "thin_plate",
            2,
            700,
            "direct",
            0.0,
            lambda r: r * r * np.log(r + (r == 0)) / 4 / np.pi,
            affine,
        ),
        (
            "thin_plate",
            2,
            2500,
            "iterative",
            0.01,
            lambda r: r * r * np.log(r + (r == 0)) / 4 / np.pi,
            affine,
        ),
        ("linear", 3, 300, "iterative", 0.1, lambda r: -r / 4, lambda X: affine(X)[:, :1]),
    ],
)
def test_the_deviation_is_that_of_universal_kriging(
    operator, d, n, solver, lam, kernel, trend, tmp_path
):
    (X, y), T = noisy(n, d, 0), 1.3 * noisy(50, d, 1)[0]
    weights = np.random.default_rng(2).uniform(0.5, 4, n)
    model = RadonRegressor(operator=operator, lam=lam, solver=solver, scale="none")
    model.fit(X, np.c_[y, 7 * y], weights).save(tmp_path / "m.radon")
    expected = kriging_deviation(kernel, trend, X, y, lam / weights, T)
    for copy in [model, load(tmp_path / "m.radon"), pickle.loads(pickle.dumps(model))]:
        values, deviations = copy.predict(T, return_std=True)
        assert_array_equal(values, model.predict(T))
        assert_allclose(deviations, np.c_[expected, 7 * expected], rtol=1e-5)


def test_the_deviation_is_scikit_learns_at_the_most_likely_amplitude():
    (X, y), T = noisy(150, 2, 3), noisy(40, 2, 4)[0]
    model = RadonRegressor(operator="gaussian", length=0.3, lam=0.02, scale="none").fit(X, y)
    kernel, noise = RBF(0.3 * np.sqrt(2)), 0.02 * 4 * np.pi * 0.3**2
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(X, y)
    mean, deviation = process.predict(T, return_std=True)
    expected = [mean, deviation * np.sqrt(y @ process.alpha_ / len(y))]
    assert_allclose(model.predict(T, return_std=True), expected, atol=1e-8)


def test_a_large_model_knows_where_its_data_are_missing():
    X, y = noisy(30_000, 2, 5)
    kept = np.hypot(*X.T) > 0.3
    model = RadonRegressor().fit(X[kept], y[kept])
    T = np.r_[[[0, 0]], X[kept][:3000]]
    values, deviations = model.predict(T, return_std=True)
    assert deviations[0] > 1.5 * np.median(deviations)
    assert 0.3 < np.std((values - np.sin(3 * T[:, 0]) - T[:, 1] ** 2) / deviations) < 1.3
    assert model.outside(T).tolist() == [True] + [False] * 3000


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lam": 0.1, "operator": "cubic"},
        {"lam": 0.01, "operator": "thin_plate", "solver": "iterative"},
        {"loss": "huber:0.2"},
        {"p": 1.5},
        {"p": 1},
        {"p": 1, "lam": 0.5},
        {"p": 1, "lam": "noise:0.1"},
        {"p": 1, "max_neurons": 6},
    ],
    ids=str,
)
def test_intervals_cover_and_the_validation_error_is_the_test_error(options):
    (X, y), (T, fresh) = noisy(1500, 3, 6), noisy(20_000, 3, 7)
    model = RadonRegressor(**options).fit(X, y)
    for coverage in [0.5, 0.9]:
        low, high = model.predict_interval(T, coverage).T
        # With 200 held-out rows, three standard errors.
        error = 3 * np.sqrt(coverage * (1 - coverage) / 200)
        assert np.mean((low <= fresh) & (fresh <= high)) == pytest.approx(coverage, abs=error)
    if "loss" not in options:
        expected = np.std(model.predict(T) - fresh)
        assert model.report_["validation_error"] == pytest.approx(expected, rel=0.15)


def test_learning_from_many_useless_columns_does_not_flatter_the_validation():
    ratios, covered = [], []
    for seed in range(8):
        (X, y), (T, fresh) = noisy(80, 25, seed), noisy(2000, 25, 100)
        model = RadonRegressor().fit(X, y)
        ratios.append(model.report_["validation_error"] / np.std(model.predict(T) - fresh))
        low, high = model.predict_interval(T).T
        covered.append(np.mean((low <= fresh) & (fresh <= high)))
    assert 0.9 < np.mean(ratios) < 1.3 and 0.86 < np.mean(covered) < 0.97


def test_intervals_count_the_scatter_of_repeated_points_and_follow_the_size_of_counts():
    rng = np.random.default_rng(8)
    x = np.repeat(np.linspace(0, 5, 100), 30)[:, None]
    y, fresh = rng.poisson(np.exp(x[:, 0] + 1), (2, len(x)))
    for loss in ["squared", "poisson"]:
        low, high = RadonRegressor(loss=loss).fit(x, y).predict_interval(x).T
        for part in np.split((low <= fresh) & (fresh <= high), 3):
            assert 0.84 < part.mean() < 0.96


def test_what_cannot_be_given_is_refused_with_its_cause():
    X, y = noisy(12, 2, 9)
    with pytest.raises(ValueError, match="p = 2"):
        RadonRegressor(p=1).fit(X, y).predict(X, return_std=True)
    with pytest.raises(ValueError, match="held-out"):
        RadonRegressor(p=1, lam=0).fit(X, y).predict_interval(X)
    model = RadonRegressor().fit(X, y)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)
    with pytest.warns(UserWarning, match="Only 12 rows"):
        model.predict_interval(X, 0.99)


@pytest.mark.parametrize("p", [2, 1])
def test_rows_outside_the_data_are_flagged(p):
    X, y = noisy(200, 2, 10)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": ["u", "v"] * 100})
    model = RadonRegressor(p=p).fit(frame, y)
    assert not model.outside(frame).any()
    rows = pd.DataFrame({"a": [0, 1.5, 0], "b": 0.1, "kind": ["u", "u", "new"]})
    with pytest.warns(UserWarning, match="categories"):
        assert model.outside(rows).tolist() == [False, True, True]


@pytest.mark.parametrize("clamp", [(0.0, 1.0), (None, 0.5), "data"])
def test_the_clamp_holds_values_and_intervals_and_flattens_derivatives(clamp, tmp_path):
    (X, y), T = noisy(100, 2, 11), 3 * noisy(300, 2, 12)[0]
    free = RadonRegressor().fit(X, y)
    RadonRegressor(clamp=clamp).fit(X, y).save(tmp_path / "m.radon")
    model, ends = load(tmp_path / "m.radon"), (y.min(), y.max()) if clamp == "data" else clamp
    assert model.clamp == clamp
    assert_array_equal(model.predict(T), np.clip(free.predict(T), *ends))
    assert_array_equal(model.predict_interval(T), np.clip(model.predict_interval(T), *ends))
    is_free = model.predict(T) == free.predict(T)
    assert 0 < is_free.mean() < 1
    assert_array_equal(model.gradient(T), free.gradient(T) * is_free[:, None])
    with pytest.raises(ValueError, match="clamp"):
        RadonRegressor(clamp=(1, 0)).fit(X, y)
