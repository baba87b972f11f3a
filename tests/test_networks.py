"""Networks: certificates against brute force, shared neurons, pruning and the readable forms."""

import re
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from radonfit import RadonRegressor, load


def wavy(n, d, seed, targets=None):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, d))
    Y = np.c_[np.sin(3 * X[:, 0]) + np.abs(X.sum(1)), np.abs(X[:, -1]), X[:, 0] * X[:, -1]]
    Y += 0.1 * rng.normal(size=Y.shape)
    return X, Y[:, :targets] if targets else Y[:, 0]


def network(**options):
    return RadonRegressor(p=1, scale="none", **options)


def highest_in_the_plane(X, R):
    """The largest correlation of any ReLU: every way in which a line through a point can lie."""
    highest = 0.0
    for pivot in X:
        D = X - pivot
        angles = np.sort(np.arctan2(D[:, 0], -D[:, 1]) % np.pi)
        between = (angles + np.r_[angles[1:], angles[0] + np.pi]) / 2
        signs = np.sign(np.c_[np.cos(between), np.sin(between)] @ D.T)
        stationary = np.linalg.svd(np.einsum("am,mt,mj->atj", signs, R, D))[2][:, 0]
        normals = np.r_[np.c_[np.cos(angles), np.sin(angles)], stationary]
        highest = max(highest, np.linalg.norm(np.maximum(normals @ D.T, 0) @ (2 * R), axis=1).max())
    return highest


def objective_and_floor(model, X, y, highest):
    Y = y.reshape(len(X), -1)
    R = Y - model.predict(X).reshape(Y.shape)
    outer = np.linalg.norm(model.coef_.reshape(-1, Y.shape[1]), axis=1)
    objective = np.sum(R**2) + model.lam_ * outer @ np.linalg.norm(model.directions_, axis=1)
    affine = np.c_[X, np.ones(len(X))]
    R = R - affine @ np.linalg.lstsq(affine, R, rcond=None)[0]
    dual = R * min(1, model.lam_ / highest(X, R))
    return objective, np.sum(2 * dual * Y - dual**2)


@pytest.mark.parametrize(
    ("n", "lam", "targets", "on_grid"),
    [
        (60, 0.05, None, False),
        (250, 0.3, None, False),
        (144, 0.2, None, True),
        (120, 0.3, 3, False),
    ],
)
def test_in_the_plane_brute_force_confirms_a_gap_of_1e_6(n, lam, targets, on_grid):
    X, y = wavy(n, 2, n, targets)
    if on_grid:
        X = np.mgrid[:12, :12].reshape(2, -1).T / 6.0
    model = network(lam=lam, tol=1e-6).fit(X, y)
    objective, floor = objective_and_floor(model, X, y, highest_in_the_plane)
    assert model.certified_ and model.gap_ <= 1e-6 and len(model.offsets_) > 10
    assert objective == pytest.approx(model.objective_, rel=1e-10)
    assert 1 - floor / objective == pytest.approx(model.gap_, abs=1e-9)


def test_a_poor_network_is_denied_the_certificate():
    X, y = wavy(150, 2, 0)
    best = network(lam=0.2, tol=1e-6).fit(X, y)
    poor = network(lam=0.2, tol=1e-6, max_neurons=2).fit(X, y)
    assert not poor.certified_ and len(poor.coef_) == 2
    assert poor.gap_ == pytest.approx(1 - best.objective_ / poor.objective_, abs=1e-5)
    assert poor.gap_ > 0.1 and poor.report_["pruned_from"] == len(best.coef_)
    assert any("no longer the minimiser" in note for note in poor.report_["notes"])


@pytest.mark.parametrize(("operator", "d"), [("relu", 3), ("tanh", 2), ("softplus", 2)])
def test_branch_and_bound_proves_the_gap_on_request_and_within_its_budget(operator, d):
    X, y = wavy(100, d, 1)
    options = {"lam": 0.5, "operator": operator, "length": 0.5}
    proven = network(max_nodes=10**7, tol=1e-3, **options).fit(X, y)
    assert proven.certified_ and proven.gap_ <= 1e-3
    for seed in range(3):
        other = network(random_state=seed, **options).fit(X, y)
        assert not other.certified_
        assert other.objective_ >= proven.objective_ * (1 - proven.gap_)
    starved = network(max_nodes=100, **options).fit(X, y)
    assert not starved.certified_ and "max_nodes" in starved.report_["notes"][-1]
    alone = network(max_nodes=10**7, tol=1e-3, n_threads=1, **options).fit(X, y)
    assert alone.gap_ == proven.gap_


@pytest.mark.parametrize("loss", ["huber:0.1", "absolute", "quantile:0.8", "poisson"])
def test_a_proven_gap_under_another_loss_is_a_true_bound(loss):
    X, y = wavy(80, 2, 2)
    fits = [network(lam=0.3, loss=loss, random_state=s).fit(X, np.abs(y)) for s in range(4)]
    assert all(fit.certified_ for fit in fits)
    assert max(f.objective_ * (1 - f.gap_) for f in fits) <= min(f.objective_ for f in fits)


def test_a_gap_that_is_not_reached_is_not_certified():
    with pytest.warns(ConvergenceWarning):
        assert not network(lam=0.01, tol=1e-15).fit(*wavy(60, 2, 3)).certified_


def test_shared_neurons_solve_the_group_lasso_in_the_targets_own_units():
    X, Y = wavy(60, 1, 4, targets=3)
    Y, lam = Y * [1, 10, 0.3], 0.5
    hidden = np.maximum(X - X.T, 0)
    outer, trend = cp.Variable((60, 3)), cp.Variable((2, 3))
    loss = cp.sum_squares(Y - hidden @ outer - np.c_[X, np.ones(60)] @ trend)
    best = cp.Problem(cp.Minimize(loss + lam * cp.sum(cp.norm(outer, axis=1)))).solve("CLARABEL")
    model = network(lam=lam, tol=1e-6).fit(X, Y)
    assert model.certified_ and model.objective_ == pytest.approx(best, rel=2e-6)
    assert model.predict(X) == pytest.approx(Y - loss.args[0].value, abs=5e-3)


def test_a_small_target_is_not_drowned_by_default_and_survives_its_file(tmp_path):
    (X, Y), (T, fresh) = wavy(500, 4, 5, targets=3), wavy(500, 4, 6, targets=3)
    units = np.array([1e4, 1e-3, 1.0])
    model = RadonRegressor(p=1).fit(X, Y * units)
    assert np.all(np.std(model.predict(T) / units - fresh, axis=0) < 0.15)
    assert np.array(model.report_["validation_error"]) / units == pytest.approx(0.125, abs=0.03)
    model.save(tmp_path / "m.radon")
    assert np.array_equal(load(tmp_path / "m.radon").predict(T), model.predict(T))
    active = model.offsets_ < T @ model.directions_.T
    slopes = np.einsum("nk,kt,kj->ntj", active, model.coef_, model.directions_)
    assert model.gradient(T) == pytest.approx(slopes + model.polynomial_.slopes)


def test_automatic_pruning_finds_a_small_teacher():
    rng = np.random.default_rng(7)
    inner = np.linalg.qr(rng.normal(size=(6, 3)))[0]
    X, T = rng.normal(size=(2, 1500, 6))
    clean, expected = np.maximum(np.array([X, T]) @ inner - [0.3, -0.5, 0], 0) @ [1, -1, 0.7]
    y = clean + 0.1 * rng.normal(size=1500)
    small, whole = (RadonRegressor(p=1, max_neurons=k).fit(X, y) for k in ["auto", None])
    assert len(small.coef_) == 3 < len(whole.coef_)
    assert np.std(small.predict(T) - expected) < min(0.025, np.std(whole.predict(T) - expected))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"operator": "tanh"},
        {"operator": "laplacian:1.7"},
        {"loss": "huber"},
        {"lam": "noise:0.1"},
    ],
)
@pytest.mark.parametrize(("d", "most"), [(1, 3), (3, 0), (3, 5)])
def test_max_neurons_is_a_limit(options, d, most):
    X, y = wavy(120, d, 8)
    model = RadonRegressor(p=1, max_neurons=most, **options).fit(X, y)
    assert len(model.coef_) <= most
    assert model.score(X, y) > (0.8 if most else -1e-9)


def test_a_network_within_the_limit_stays_the_minimiser():
    model = network(lam=1.0, max_neurons=1000).fit(*wavy(100, 2, 9))
    assert model.certified_ and model.report_["pruned_from"] is None


@pytest.mark.parametrize(
    "options",
    [
        {"p": 2, "max_neurons": 3},
        {"p": 1, "max_neurons": -1},
        {"p": 1, "max_neurons": "few"},
        {"p": 1, "max_nodes": 0},
        {"p": 1, "max_nodes": 10, "operator": "laplacian:1.5"},
    ],
)
def test_options_that_cannot_apply_are_refused(options):
    with pytest.raises(ValueError, match="max_n"):
        RadonRegressor(**options).fit(*wavy(30, 2, 0))


def test_the_printed_formula_and_the_layers_are_the_model(tmp_path):
    X, Y = wavy(300, 2, 10, targets=2)
    kind = np.where(np.arange(300) % 2, "a", "b")
    frame = pd.DataFrame({"north": 4e6 + 50 * X[:, 0], "wet share": X[:, 1] / 100, "kind": kind})
    targets = pd.DataFrame(Y + (kind == "a")[:, None], columns=["height", "h1"])
    model = RadonRegressor(p=1, max_neurons=8).fit(frame, targets)
    x = np.c_[frame.iloc[:, :2], kind == "a", kind == "b"]

    w = model.linear_layers()
    hidden = np.maximum(x @ w["hidden.weight"].T + w["hidden.bias"], 0)
    layered = hidden @ w["output.weight"].T + w["output.bias"] + x @ w["skip.weight"].T
    assert layered == pytest.approx(model.predict(frame), abs=1e-7)
    assert np.all(np.diff(np.linalg.norm(model.coef_, axis=1)) <= 0)

    model.save(tmp_path / "m.radon")
    command = [sys.executable, "-m", "radonfit", "inspect", tmp_path / "m.radon"]
    assert model.formula() in subprocess.check_output(command, text=True)
    names = dict(zip(model.features_, x.T, strict=True))
    code = re.sub(r'("[^"]*")', r"names[\1]", model.formula().replace("\n   ", ""))
    scope = {"names": names, "north": x[:, 0], "relu": lambda t: np.maximum(t, 0)}
    exec(code, scope)
    assert np.c_[scope["height"], names["h1"]] == pytest.approx(model.predict(frame), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_dropping_redundant_neurons_keeps_an_interpolant_exact(seed):
    X, y = wavy(60, 3, seed)
    model = network(lam=0).fit(X, y)
    assert len(model.coef_) <= 56 and np.abs(model.predict(X) - y).max() < 1e-6


@pytest.mark.parametrize("operator", ["quintic", "laplacian:4", "softplus"])
def test_values_and_derivatives_follow_from_the_neurons(operator):
    model = network(operator=operator, lam=0.01).fit(*wavy(150, 2, 11))
    X, _ = wavy(40, 2, 12)
    hidden = model.activation(X @ model.directions_.T - model.offsets_)
    assert len(model.coef_) > 0
    assert model.predict(X) == pytest.approx(model.polynomial_(X) + hidden @ model.coef_, abs=1e-8)

    def differences(f):
        return np.stack([(f(X + step) - f(X - step)) / 2e-6 for step in 1e-6 * np.eye(2)], -1)

    assert model.gradient(X) == pytest.approx(differences(model.predict), abs=1e-5)
    assert model.hessian(X) == pytest.approx(differences(model.gradient), abs=1e-4)
