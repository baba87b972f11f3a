"""Piecewise linear losses on enough points for coordinate descent."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from radonfit import RadonRegressor

DESCENT = "coordinate descent"


def problem(n=1000, dim=4):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, dim))
    return X, np.sin(X[:, 0] + X[:, 1]) + 0.3 * rng.standard_t(3, n)


def test_the_objective_is_that_of_its_predictions_and_meets_an_independent_dual_bound():
    (X, y), gamma, alpha = problem(), 0.25, 0.5
    y = np.where(y > 0, 1.0, -1.0)
    options = {"operator": "gaussian", "length": 1.0, "lam": alpha * (gamma / np.pi) ** 2}
    model = RadonRegressor(loss="hinge", scale="none", **options).fit(X, y)
    assert model.report_["solver"].startswith(DESCENT)

    Q = np.exp(-gamma * cdist(X, X, "sqeuclidean")) * np.outer(y, y) / (2 * alpha)
    dual = minimize(
        lambda u: (u @ Q @ u / 2 - u.sum(), Q @ u - 1),
        np.zeros(len(y)),
        jac=True,
        bounds=[(0, 1)] * len(y),
        options={"ftol": 1e-15, "gtol": 1e-10},
    )
    assert model.objective_ == pytest.approx(-dual.fun, rel=1e-7)
    assert_allclose(model.predict(X), y * (Q @ dual.x), atol=1e-3)


@pytest.mark.parametrize("loss", ["absolute", "quantile:0.9", "epsilon_insensitive:0.2"])
@pytest.mark.parametrize("operator", ["linear", "cubic", "matern:1.5"])
def test_descent_finds_the_model_of_the_direct_solver(loss, operator):
    X, y = problem()
    # Repeated points, weights, outliers, and a category that only one row has.
    X[:50], y[100:110] = X[50:100], 1e3
    table = pd.DataFrame(X).add_prefix("x").assign(kind=["rare"] + ["a", "b", "c"] * 333)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    lam = 1e-6 if operator == "matern:1.5" else 1.0
    quick, direct = (
        RadonRegressor(loss=loss, operator=operator, length=2, lam=lam, solver=solver).fit(
            table, y, weights
        )
        for solver in ["auto", "direct"]
    )
    assert quick.report_["solver"].startswith(DESCENT)
    assert quick.objective_ == pytest.approx(direct.objective_, rel=1e-8)
    assert_allclose(quick.predict(table[1:]), direct.predict(table[1:]), atol=2e-3)


def test_a_fit_through_most_points_is_left_to_the_direct_solver():
    X, y = problem()
    model = RadonRegressor(loss="absolute", operator="linear", lam=1e-4).fit(X, y)
    assert model.report_["solver"].startswith("direct")
    assert_allclose(model.predict(X), y, atol=1e-5)


def test_threads_change_no_bit():
    X, y = problem()
    one, two = (
        RadonRegressor(loss="absolute", operator="cubic", n_threads=count).fit(X, y).predict(X)
        for count in [1, 2]
    )
    assert_array_equal(one, two)
