"""RadonRegressor as scikit-learn users expect it."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from radonfit import RadonClassifier, RadonRegressor, load

rng = np.random.default_rng(0)
X = rng.integers(0, 100, (80, 3)).astype(float)
y = np.sin(X[:, 0] / 20) + X[:, 1] / 100
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(X[:, 2] > 50, "u", "v")})
both = pytest.mark.parametrize("p", [2, 1])


@pytest.mark.filterwarnings("default", "error::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        *map(RadonRegressor, [2, 1.5, 1]),
        RadonRegressor(loss="huber"),
        *map(RadonClassifier, [2, 1.5, 1]),
        RadonClassifier(loss="logistic"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both
def test_column_names_are_checked_as_scikit_learn_does(p):
    check_dataframe_column_names_consistency("RadonRegressor", RadonRegressor(p=p))


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), RadonRegressor())
    grid = {"radonregressor__p": [1, 2], "radonregressor__lam": ["auto", np.float32(1e6)]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["radonregressor__lam"] == "auto"
    assert search.best_score_ > 0.97


@both
def test_pickle_and_the_model_file_keep_everything(p, tmp_path):
    model = RadonRegressor(p=p, missing="impute", random_state=3).fit(FRAME, y)
    model.save(tmp_path / "model.radon")
    for copy in [pickle.loads(pickle.dumps(model)), load(tmp_path / "model.radon")]:
        assert_array_equal(copy.predict(FRAME), model.predict(FRAME))
        assert (copy.get_params(), copy.report_) == (model.get_params(), model.report_)
        assert list(copy.feature_names_in_) == ["a", "b", "kind"]


def test_every_kind_of_array_gives_the_same_model():
    expected = RadonRegressor().fit(X, y).predict(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    strided, backwards = np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]
    kinds = [X.astype(kind) for kind in [int, np.float32, object, ">f8"]]
    for same in [*kinds, X.tolist(), np.asfortranarray(X), frozen, strided, backwards]:
        assert_array_equal(RadonRegressor().fit(same, list(y)).predict(same), expected)


def test_every_kind_of_frame_gives_the_same_model():
    expected = RadonRegressor().fit(FRAME, y).predict(FRAME)
    polars = pl.DataFrame(FRAME.to_dict("list"))
    for same in [
        FRAME.astype({"kind": "category", "a": "Int64", "b": "float32"}),
        FRAME.astype(object),
        FRAME.set_axis([0, 1, 2], axis=1),
        FRAME.assign(a=pd.to_datetime(FRAME["a"], unit="D")),
        FRAME.assign(kind=pd.Categorical((X[:, 2] <= 50).astype(int))),
        polars,
        polars.cast({"kind": pl.Categorical, "a": pl.Int32}),
    ]:
        assert_array_equal(RadonRegressor().fit(same, pd.Series(y)).predict(same), expected)


def test_the_fitted_attributes_are_the_network():
    model = RadonRegressor(p=1).fit(FRAME, y)
    assert model.features_ == ["a", "b", "kind=u", "kind=v"]
    x = pd.get_dummies(FRAME).to_numpy(float)
    hidden = np.maximum(x @ model.directions_.T - model.offsets_, 0) @ model.coef_
    affine = model.polynomial_.intercept + x @ model.polynomial_.slopes
    assert_allclose(affine + hidden, model.predict(FRAME), atol=1e-10)
    assert_allclose(model.polynomial_(x), affine, atol=1e-10)
    assert not hasattr(model.set_params(p=2).fit(X, y), "coef_")


def test_shapes_follow_the_targets():
    for targets, shape in [(y, ()), (y[:, None], (1,)), (np.c_[y, -y], (2,))]:
        model = RadonRegressor(operator="cubic").fit(FRAME, targets)
        assert model.predict(FRAME).shape == (80, *shape)
        assert model.hessian(FRAME).shape == (80, *shape, 3, 3)
        gradient = model.gradient(FRAME)
        assert gradient.shape == (80, *shape, 3)
        assert np.isnan(gradient[..., 2]).all() and np.isfinite(gradient[..., :2]).all()


def test_an_unseen_category_warns_once():
    model = RadonRegressor().fit(FRAME, y)
    with pytest.warns(UserWarning, match="'?kind.? has categories") as caught:
        assert np.isfinite(model.predict(FRAME.assign(kind="w"))).all()
    assert len(caught) == 1


def test_a_missed_tolerance_warns():
    with pytest.warns(ConvergenceWarning, match="above tol"):
        assert not RadonRegressor(tol=1e-30, lam=0).fit(X, y).converged_


def with_cell(column, value):
    frame = FRAME.astype({column: object}) if isinstance(value, str) else FRAME.copy()
    frame.loc[5, column] = value
    return frame


@pytest.mark.parametrize(
    ("options", "inputs", "targets", "error", "cause"),
    [
        ({"p": 2.5}, X, y, ValueError, "between 1 and 2"),
        ({"p": "2"}, X, y, TypeError, "p is '2'"),
        ({"lam": "best"}, X, y, ValueError, "lam is"),
        ({"scale": "robust"}, X, y, ValueError, "standard"),
        ({"n_threads": 0}, X, y, ValueError, "n_threads"),
        ({"memory_limit": "1kB"}, X, y, MemoryError, "memory_limit"),
        ({"p": 1.5}, X, np.c_[y, y], ValueError, "fit each in turn"),
        ({}, X, y[:-1], ValueError, "79 rows"),
        ({}, X[:, 0], y, ValueError, "Reshape"),
        ({}, X, y + 1j, ValueError, "Complex"),
        ({}, FRAME.assign(a=1j), y, ValueError, "Complex"),
        ({}, np.ma.masked_equal(X, X[0, 0]), y, ValueError, "row 0 has no value"),
        ({}, with_cell("b", np.nan), y, ValueError, 'row 5 .* column "b".*`missing`'),
        ({}, with_cell("kind", None), y, ValueError, 'row 5 .* column "kind"'),
        ({}, with_cell("a", "1O"), y, ValueError, 'row 5 has "1O"'),
    ],
)
def test_bad_input_is_named_and_keeps_the_earlier_fit(options, inputs, targets, error, cause):
    model = RadonRegressor().fit(X, y)
    before = model.predict(X)
    with pytest.raises(error, match=cause):
        model.set_params(**options).fit(inputs, targets)
    assert_array_equal(model.set_params(n_threads=None).predict(X), before)


def test_a_problem_too_large_for_the_machine_is_refused():
    many = rng.random((3_000_000, 2))
    with pytest.raises(ValueError, match="above the limit"):
        RadonRegressor(solver="iterative").fit(np.c_[many, many**2][::10], many[::10, 0])
    with pytest.raises(MemoryError, match=r"needs about \d+\.\d TB"):
        RadonRegressor(solver="direct").fit(many, many[:, 0])


def test_bad_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        load(tmp_path / "absent")
    path = tmp_path / "model.radon"
    RadonRegressor().fit(X, y).save(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@both
def test_defaults_beat_a_linear_model_by_far_on_real_data(p, request):
    table = pd.read_csv(request.config.rootpath / "data/concrete.csv").sample(
        frac=1, random_state=0
    )
    inputs, strength = table.drop(columns="strength"), table["strength"]
    model = RadonRegressor(p=p).fit(inputs[:800], strength[:800])
    # Least squares scores about 0.6.
    assert model.score(inputs[800:], strength[800:]) > 0.87


@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_a_python_symbol_is_not_needed_once_the_model_is_saved(p, tmp_path):
    x = np.linspace(-2, 2, 40)[:, None]
    options = {"p": p, "length": 0.5, "lam": 0.01}
    named = RadonRegressor(operator="tanh", **options).fit(x, np.cos(x[:, 0]))
    for sinh in [np.sinh, math.sinh]:
        model = RadonRegressor(operator=lambda w, f=sinh: f(np.pi * w / 2) * 2 / np.pi, **options)
        model.fit(x, np.cos(x[:, 0])).save(tmp_path / "m.radon")
        loaded = load(tmp_path / "m.radon")
        np.testing.assert_allclose(loaded.predict(x), named.predict(x), atol=1e-4)
    with pytest.raises(ValueError, match="does not hold the symbol"):
        loaded.fit(x, x[:, 0])
    with pytest.raises(KeyError):
        RadonRegressor(operator=lambda w: {}[w]).fit(x, x[:, 0])


def test_a_network_of_any_activation_is_its_attributes():
    x = np.random.default_rng(0).normal(size=(60, 2)) * [1, 50] + [0, 1000]
    model = RadonRegressor(p=1, operator="softplus", loss="poisson").fit(x, np.abs(5 * x[:, 0]))
    arguments = x @ model.directions_.T - model.offsets_
    np.testing.assert_allclose(model.activation(arguments), np.logaddexp(0, arguments), atol=1e-12)
    f = model.polynomial_(x) + np.logaddexp(0, arguments) @ model.coef_
    assert len(model.coef_) > 0
    np.testing.assert_allclose(model.predict(x, raw=True), f, atol=1e-8)
    np.testing.assert_allclose(model.predict(x), np.exp(f), rtol=1e-8)


def test_each_estimator_of_a_path_can_be_fitted_again():
    x = np.random.default_rng(1).random((80, 2)) * [10, 1]
    y = np.sin(x[:, 0]) * np.cos(x[:, 1])
    path = RadonRegressor(operator="cubic").path(x, y)
    assert len(path) > 5
    for model in path[::3]:
        np.testing.assert_allclose(clone(model).fit(x, y).predict(x), model.predict(x), atol=1e-8)


def test_a_pickle_that_lacks_newer_parameters_opens_whole():
    model = RadonRegressor().fit(X, y)
    del model.max_neurons, model.max_nodes, model.clamp
    opened = pickle.loads(pickle.dumps(model))
    assert opened.get_params() == RadonRegressor().get_params()
    assert_array_equal(opened.predict(X), clone(opened).fit(X, y).predict(X))
