"""Learned scales and warps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radonfit import RadonRegressor, load


def table(n, seed):
    """One skewed column and one category of four matter. The rest do not."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdef"))
    frame["a"], frame["kind"] = np.exp(2 * frame["a"]), rng.choice(list("wxyz"), n)
    clean = np.sin(np.log(frame["a"])) + 0.5 * frame["b"] * (frame["kind"] == "w")
    return frame, clean + 0.05 * rng.normal(size=n)


(X, y), (T, fresh) = table(500, 0), table(1000, 1)


def test_each_kind_of_learning_gains_and_the_default_takes_the_best():
    models = {
        scale: RadonRegressor(scale=scale).fit(X, y)
        for scale in ["standard", "learned", "warped", "auto"]
    }
    standard, learned, warped, auto = (
        np.median(abs(m.predict(T) - fresh)) for m in models.values()
    )
    assert auto == warped < learned < 0.6 * standard
    assert models["auto"].report_["scale"] == "warped"
    importance = models["auto"].feature_importances_
    assert importance.sum() == pytest.approx(1) and importance.argmax() == 0
    assert importance[2:6].max() < 0.005 < importance[[1, 6]].min()


def test_the_reported_choices_repeat_the_fit(tmp_path):
    model = RadonRegressor().fit(X, y)
    choices = {name: model.report_[name] for name in ["scale", "operator", "lam"]}
    again = RadonRegressor(length=model.length_ or "auto", **choices).fit(X, y)
    assert_allclose(again.predict(T), model.predict(T), atol=1e-7)
    model.save(tmp_path / "m.radon")
    assert_array_equal(load(tmp_path / "m.radon").predict(T), model.predict(T))


def test_neither_the_order_of_rows_nor_threads_nor_units_change_what_is_learned():
    expected = RadonRegressor().fit(X, y).predict(T)
    assert_array_equal(RadonRegressor(n_threads=1).fit(X[::-1], y[::-1]).predict(T), expected)
    moved, query = (frame.assign(b=1e5 * frame["b"] + 4e6) for frame in [X, T])
    assert_allclose(
        RadonRegressor().fit(moved, 1e-9 * y).predict(query), 1e-9 * expected, atol=1e-13
    )


@pytest.mark.parametrize(
    "options", [{"operator": "cubic"}, {"loss": "poisson"}, {"p": 1.5}], ids=str
)
def test_derivatives_go_through_the_warps(options):
    inputs, query = X[["a", "b"]].to_numpy()[:150], T[["a", "b"]].to_numpy()[:20]
    model = RadonRegressor(scale="warped", **options).fit(inputs, np.exp(y[:150]))
    for axis, step in enumerate(1e-6 * np.eye(2)):
        for function, derivative in [
            (model.predict, model.gradient),
            (model.gradient, model.hessian),
        ]:
            expected = (function(query + step) - function(query - step)) / 2e-6
            assert_allclose(derivative(query)[..., axis], expected, rtol=1e-3, atol=1e-5)
        polynomial = model.polynomial_
        expected = (polynomial([step]) - polynomial([-step])) / 2e-6
        assert polynomial.slopes[axis] == pytest.approx(expected[0], rel=1e-5, abs=1e-8)


def test_with_a_huge_lam_the_warped_polynomial_is_the_model():
    inputs = X[["a", "b"]].to_numpy()
    model = RadonRegressor(scale="warped", operator="cubic", lam=1e14).fit(inputs, y)
    assert_allclose(model.polynomial_(inputs), model.predict(inputs), atol=1e-6)


def test_a_network_on_learned_scales_has_its_weights_in_the_users_units():
    model = RadonRegressor(p=1, scale="learned", lam=2.0).fit(X, y)
    x = pd.get_dummies(T, prefix_sep="=")[model.features_].to_numpy(float)
    hidden = np.maximum(x @ model.directions_.T - model.offsets_, 0)
    assert_allclose(model.polynomial_(x) + hidden @ model.coef_, model.predict(T), atol=1e-8)
    with pytest.raises(ValueError, match="affine"):
        RadonRegressor(p=1, scale="warped").fit(X, y)


@pytest.mark.parametrize("d", [2, 5])
def test_smooth_values_without_noise_are_not_warped(d):
    inputs, query = np.random.default_rng(2).uniform(size=(2, 600, d))
    values, expected = (np.sin(3 * x[:, 0]) * np.exp(x[:, 1]) + x.sum(1) for x in [inputs, query])
    plain = RadonRegressor(scale="standard").fit(inputs, values)
    model = RadonRegressor().fit(inputs, values)
    assert np.std(model.predict(query) - expected) <= 1.001 * np.std(
        plain.predict(query) - expected
    )


def test_one_far_outlier_in_a_column_does_not_hide_that_column():
    inputs, query = np.random.default_rng(3).normal(size=(2, 400, 4))
    values = np.sin(2 * inputs[:, 0]) + inputs[:, 1]
    inputs[0, 0] = 1e6
    errors = (
        RadonRegressor().fit(inputs, values).predict(query) - np.sin(2 * query[:, 0]) - query[:, 1]
    )
    assert np.median(abs(errors)) < 0.05
