"""Every loss and exponent against a general conic solver."""

import conic
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import erf

from radonfit import RadonRegressor

LOSSES = [
    "squared",
    "huber:0.1",
    "absolute",
    "quantile:0.8",
    "epsilon_insensitive:0.1",
    "logistic",
    "hinge",
    "poisson",
]


def problem(loss, d, n=24):
    """Points in [-1, 1], of which two occur twice, with targets that suit the loss, and weights."""
    rng = np.random.default_rng(d)
    X = rng.permuted(np.tile(np.linspace(-1, 1, n), (d, 1)), axis=1).T
    X += 0.01 * rng.normal(size=X.shape) * (1 - X**2)
    X = np.vstack([X, X[:2]])
    y = np.sin(3 * X[:, 0]) + X[:, -1] ** 2 + 0.2 * rng.normal(size=len(X))
    if loss in ("logistic", "hinge"):
        y = 1.0 * (np.abs(y - 0.3) > 0.7)
    elif loss == "poisson":
        y = 1.0 * rng.poisson(np.exp(1 + y))
    return X, y, rng.uniform(0.5, 2, len(X))


def features(X, p):
    """The columns of the cubic operator; between 1 and 2 and at 1, for points on a line."""
    if p == 2:
        distinct, places = np.unique(X, axis=0, return_inverse=True)
        return conic.cubic_features(distinct)[places.ravel()]
    if p == 1:
        return conic.ridge_features(X, np.unique(X))
    step = 1 / 200
    return conic.ridge_features(X, np.arange(-1, 1, step)) * step ** (1 - 1 / p)


CASES = pytest.mark.parametrize(
    ("p", "d", "tolerance"), [(2, 2, 1e-6), (1.5, 1, 1e-4), (1, 1, 1e-6)]
)


@CASES
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_reaches_the_conic_optimum(loss, p, d, tolerance):
    X, y, w = problem(loss, d)
    expected, _ = conic.solve(features(X, p), conic.monomials(X, 1), y, w, loss, 0.03, p)
    model = RadonRegressor(p, operator="cubic", lam=0.03, loss=loss, scale="none").fit(X, y, w)
    assert model.objective_ == pytest.approx(expected, rel=tolerance)
    own_loss = w @ conic.loss_of(loss, y, model.predict(X, raw=True)).value
    assert own_loss + 0.03 * model.report_["seminorm"] ** p == pytest.approx(
        expected, rel=tolerance
    )


@CASES
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_bounds_reach_the_conic_optimum(loss, p, d, tolerance):
    X, y, w = problem(loss, d)
    bounds = {"lower": np.where(X[:, 0] < 0, -0.2, np.nan), "upper": np.full(len(y), 0.9)}
    expected, _ = conic.solve(features(X, p), conic.monomials(X, 1), y, w, loss, 0.03, p, **bounds)
    model = RadonRegressor(p, operator="cubic", lam=0.03, loss=loss, scale="none")
    assert model.fit(X, y, w, **bounds).objective_ == pytest.approx(expected, rel=tolerance)


@CASES
@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive:0.3", "hinge"])
def test_lam_zero_gives_the_least_seminorm_with_no_loss(loss, p, d, tolerance):
    X, y, w = (part[:-2] for part in problem(loss, d, n=12))
    expected, _ = conic.solve(features(X, p), conic.monomials(X, 1), y, w, loss, 0, p)
    model = RadonRegressor(p, operator="cubic", lam=0, loss=loss, scale="none").fit(X, y)
    assert model.report_["seminorm"] ** p == pytest.approx(expected, rel=10 * tolerance)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_network_in_the_plane_is_as_good_as_one_on_a_grid_of_lines(loss):
    X, y, w = problem(loss, 2, n=12)
    projections = X @ conic.half_circle(90)
    through_points = np.abs(projections[:, :, None] - projections.T).reshape(len(X), -1) / 2
    bound, _ = conic.solve(through_points, conic.monomials(X, 1), y, w, loss, 0.1, 1)
    model = RadonRegressor(1, lam=0.1, loss=loss, scale="none", tol=5e-3).fit(X, y, w)
    assert 0.99 * bound < model.objective_ < 1.005 * bound


@pytest.mark.parametrize("p", [1.5, 1])
@pytest.mark.parametrize(
    ("operator", "degree", "rho"),
    [
        ("tanh", 0, lambda t: np.tanh(t / 0.3) / 2),
        ("erf", 0, lambda t: erf(t / 0.3) / 2),
        ("softplus", 1, lambda t: 0.3 * np.logaddexp(0, t / 0.3)),
        ("exponential", -1, lambda t: np.exp(-np.abs(t) / 0.3) / 2 / 0.3),
        ("quintic", 2, lambda t: np.maximum(t, 0) ** 2 / 2),
    ],
)
def test_other_activations_reach_the_conic_optimum_on_a_line(operator, degree, rho, p):
    X, y, w = problem("absolute", 1)
    step = 0.01
    offsets = np.arange(-4, 4, step) if p > 1 else np.r_[np.arange(-2, 2, step), np.unique(X)]
    columns = conic.ridge_features(X, offsets, rho) * step ** (1 - 1 / p)
    expected, _ = conic.solve(columns, conic.monomials(X, degree), y, w, "huber:0.2", 0.03, p)
    options = {"operator": operator, "length": 0.3, "loss": "huber:0.2", "scale": "none"}
    model = RadonRegressor(p, lam=0.03, **options).fit(X, y, w)
    assert model.objective_ == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize("p", [1.3, 1.7])
def test_defaults_in_the_plane_match_a_fine_grid(p):
    """The dual on 180 directions times 600 offsets, by SciPy's Newton method."""
    rng = np.random.default_rng(0)
    X, queries = rng.uniform(-1, 1, (2, 40, 2))
    y = np.sin(3 * X[:, 0]) + np.abs(X.sum(1)) + 0.1 * rng.normal(size=40)
    model = RadonRegressor(p).fit(X, y)

    scaled = (np.vstack([X, queries]) - X.mean(0)) / X.std(0)
    offsets, step = np.linspace(-3, 3, 600, retstep=True)
    ridges = conic.ridge_features(scaled @ conic.half_circle(180), offsets)
    trend, measure = conic.monomials(scaled, 1), step / 180
    free = conic.null_space(trend[:40].T)
    G, q, c = free.T @ ridges[:40], p / (p - 1), model.lam_ * p

    def dual(u):
        return u @ u / 4 - y @ free @ u + measure * c / q * np.sum(np.abs(u @ G / c) ** q)

    def amplitudes(u):
        return measure * np.sign(u @ G) * np.abs(u @ G / c) ** (q - 1)

    best = minimize(
        dual,
        np.zeros(len(G)),
        jac=lambda u: u / 2 - y @ free + G @ amplitudes(u),
        hess=lambda u: (
            np.eye(len(u)) / 2 + (G * np.abs(u @ G / c) ** (q - 2)) @ G.T * (q - 1) * measure / c
        ),
        method="trust-exact",
        options={"gtol": 1e-7},
    )
    sums = ridges @ amplitudes(best.x)
    expected = sums + trend @ np.linalg.lstsq(trend[:40], y - sums[:40])[0]
    assert np.abs(model.predict(np.vstack([X, queries])) - expected).max() < 1e-3
    assert model.objective_ == pytest.approx(-best.fun, rel=1e-3)
