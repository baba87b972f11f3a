"""The problem on a fixed grid of ridges, or with a closed-form kernel, for a general solver."""

import cvxpy as cp
import numpy as np
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.special import gamma, xlogy


def loss_of(name, y, f):
    kind, _, parameter = name.partition(":")
    r, size = y - f, float(parameter or 0)
    if kind in ("logistic", "poisson"):
        link = cp.logistic(f) if kind == "logistic" else cp.exp(f) + xlogy(y, y) - y
        return link - cp.multiply(y, f)
    return {
        "squared": lambda: cp.square(r),
        "huber": lambda: cp.huber(r, size),
        "absolute": lambda: cp.abs(r),
        "quantile": lambda: cp.maximum(size * r, (size - 1) * r),
        "epsilon_insensitive": lambda: cp.pos(cp.abs(r) - size),
        "hinge": lambda: cp.pos(1 - cp.multiply(2 * y - 1, f)),
    }[kind]()


def monomials(X, degree):
    columns = [np.ones((len(X), 1)), X, X**2][: degree + 1]
    return np.hstack([np.zeros((len(X), 0)), *columns])


def cubic_features(X):
    """Columns whose coefficients have the squared norm ||L_R f||^2 of the cubic operator."""
    d = X.shape[1]
    kernel = cdist(X, X) ** 3 * gamma(d / 2) / (12 * np.sqrt(np.pi) * gamma((d + 3) / 2))
    free = null_space(monomials(X, 1).T)
    return kernel @ free @ np.linalg.inv(np.linalg.cholesky(free.T @ kernel @ free)).T


def ridge_features(projections, offsets, activation=lambda t: np.abs(t) / 2):
    return activation(projections[:, :, None] - offsets).reshape(len(projections), -1)


def half_circle(count):
    angles = np.pi * np.arange(count) / count
    return np.stack([np.cos(angles), np.sin(angles)])


def solve(features, trend, y, weights, loss, lam, p, lower=None, upper=None):
    """The least loss + lam sum |v|^p, and f at the data. With lam = 0, sum |v|^p at no loss."""
    v, f = cp.Variable(features.shape[1]), cp.Variable(len(y))
    polynomial = trend @ cp.Variable(trend.shape[1]) if trend.shape[1] else 0
    constraints = [f == features @ v + polynomial]
    for bound, sign in [(lower, 1), (upper, -1)]:
        if bound is not None:
            rows = np.flatnonzero(np.isfinite(bound))
            constraints.append(sign * (f[rows] - bound[rows]) >= 0)
    penalty = cp.norm1(v) if p == 1 else cp.sum(cp.power(cp.abs(v), p))
    if lam == 0:
        constraints.append(f == y if loss == "squared" else loss_of(loss, y, f) <= 0)
    total = weights @ loss_of(loss, y, f) + lam * penalty if lam else penalty
    problem = cp.Problem(cp.Minimize(total), constraints)
    problem.solve(cp.CLARABEL, max_step_fraction=0.9, static_regularization_constant=1e-7)
    assert problem.status == cp.OPTIMAL
    return problem.value, f.value
