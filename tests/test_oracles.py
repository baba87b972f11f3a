"""Numbers against SciPy and scikit-learn."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator, make_smoothing_spline
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from radonfit import RadonRegressor


def kernel_factor(operator, d):
    """lam over SciPy's smoothing, from the table in docs/mathematics.md."""
    mean = math.gamma(d / 2) / math.sqrt(math.pi)
    return {
        "linear": mean / (2 * math.gamma((d + 1) / 2)),
        "thin_plate": 1 / (2 * math.pi * d),
        "cubic": mean / (12 * math.gamma((d + 3) / 2)),
        "quintic": mean / (120 * math.gamma((d + 5) / 2)),
    }[operator]


@pytest.mark.parametrize("operator", ["linear", "thin_plate", "cubic", "quintic"])
@pytest.mark.parametrize(("n", "d"), [(25, 1), (150, 2), (1200, 2), (900, 3), (900, 10)])
@pytest.mark.parametrize("smoothing", [0, 0.01])
def test_fits_are_scipys(operator, n, d, smoothing):
    rng = np.random.default_rng(n + d)
    X, query = rng.random((n, d)), rng.random((200, d))
    y = np.c_[np.sin(3 * X.sum(1) / d**0.5), X[:, 0] ** 3] + smoothing * rng.normal(size=(n, 2))
    weights = rng.uniform(0.5, 2, n)
    kernel = operator.replace("plate", "plate_spline")
    expected = RBFInterpolator(X, y, kernel=kernel, smoothing=smoothing / weights)(query)

    lam = smoothing * kernel_factor(operator, d)
    model = RadonRegressor(operator=operator, lam=lam, scale="none").fit(X, y, weights)
    assert_allclose(model.predict(query), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("d", "noise"), [(2, 0.02), (2, 0.5), (6, 0.3)])
def test_automatic_lam_has_the_least_leave_one_out_error(d, noise):
    rng = np.random.default_rng(d)
    X, weights = rng.random((900, d)), rng.uniform(0.5, 2, 900)
    y = np.sin(6 * X[:, 0]) * X[:, 1] + noise * rng.normal(size=900)
    model = RadonRegressor(operator="cubic", scale="none").fit(X, y, weights)

    affine = np.c_[np.ones(900), X]
    kernel = kernel_factor("cubic", d) * cdist(X, X) ** 3

    def error(lam):
        system = [[kernel + np.diag(lam / weights), affine], [affine.T, np.zeros((d + 1, d + 1))]]
        inverse = np.linalg.inv(np.block(system))[:900, :900]
        return np.sqrt(np.average((inverse @ y / np.diag(inverse)) ** 2, weights=weights))

    assert_allclose(model.report_["validation_error"], error(model.lam_), rtol=1e-4)
    assert error(model.lam_) < 1.005 * min(map(error, model.lam_ * np.logspace(-2, 2, 13)))


def test_cubic_on_a_line_is_scipys_smoothing_spline():
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.uniform(0.01, 0.1, 300))
    y, query = np.sin(x) + 0.1 * rng.normal(size=300), rng.uniform(x[0], x[-1], 100)
    expected = make_smoothing_spline(x, y, lam=0.3)
    model = RadonRegressor(operator="cubic", lam=0.3, scale="none").fit(x[:, None], y)
    for order, method in enumerate([model.predict, model.gradient, model.hessian]):
        assert_allclose(method(query[:, None]).ravel(), expected(query, order), atol=1e-8)


def lasso_objective(x, y, weights, lam):
    """The optimum with a knot at each point, from the dual: a projection onto a polytope.

    That is a least-distance problem, which NNLS solves exactly (Lawson and Hanson, chapter 23).
    """
    root = np.sqrt(weights)[:, None]
    affine = np.linalg.qr(root * np.c_[np.ones_like(x), x])[0]
    columns = root * np.c_[np.maximum(x[:, None] - x, 0), y]
    columns -= affine @ (affine.T @ columns)
    hinges, y = np.c_[columns[:, :-1], -columns[:, :-1]], columns[:, -1]
    excess = hinges.T @ y - lam / 2
    u = nnls(np.r_[-hinges, [excess]], np.r_[np.zeros(len(y)), 1.0], maxiter=100_000)[0]
    a = u / (1 - excess @ u)
    return np.sum((y - hinges @ a) ** 2) + lam * a.sum()


@pytest.mark.parametrize("n", [12, 100, 400])
@pytest.mark.parametrize("lam", [3.0, 0.1, 0.003])
def test_a_network_on_a_line_reaches_the_lasso_objective(n, lam):
    rng = np.random.default_rng(n)
    x, weights = rng.uniform(-3, 3, n), rng.uniform(0.5, 2, n)
    y = np.sin(2 * x) + np.abs(x) + 0.2 * rng.normal(size=n)
    model = RadonRegressor(p=1, lam=lam, scale="none").fit(x[:, None], y, weights)

    reached = weights @ (y - model.predict(x[:, None])) ** 2 + lam * np.abs(model.coef_).sum()
    assert model.certified_
    assert_allclose([reached, model.objective_], lasso_objective(x, y, weights, lam), rtol=1e-8)
