"""Exported models in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radonfit import RadonClassifier, RadonRegressor, RBFInterpolator, load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
# Map coordinates and a Unix time.
ORIGIN, UNITS = np.array([5e5, 4e6, 1.7e9, 0, 0]), np.array([100, 100, 1e4, 1e-3, 1])
KERNELS = "linear thin_plate cubic quintic laplacian:0.7 laplacian:1.8 tension tanh gelu bessel:2"
CLASSICAL = "gaussian matern:1.5 duchon:2 multiquadric inverse_quadratic"
RIDGES = "relu quintic thin_plate tanh softplus gaussian_ridge exponential"
CASES = [
    *[(2, name, 2) for name in f"{KERNELS} {CLASSICAL}".split()],
    *[(p, name, 2) for p in (1.5, 1) for name in RIDGES.split()],
    *[(p, "auto", dim) for p in (2, 1.5, 1) for dim in (1, 5)],
    *[(2, name, dim) for name in ("linear", "quintic") for dim in (1, 5)],
]


def problem(dim, n=300):
    rng = np.random.default_rng(dim)
    X, new = rng.normal(size=(n, dim)), rng.normal(size=(200, dim))
    y = np.sin(2 * X[:, 0]) + np.abs(X.sum(1)) + 0.05 * rng.normal(size=n)
    queries = np.r_[X[:50], new, 4 * new[:20]]
    return ORIGIN[:dim] + UNITS[:dim] * X, y, ORIGIN[:dim] + UNITS[:dim] * queries


def run(path, inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    if isinstance(inputs, np.ndarray):
        return session.run(None, {"X": inputs})
    return session.run(
        None, {own.name: inputs[own.name].to_numpy() for own in session.get_inputs()}
    )


@pytest.fixture
def exported(tmp_path):
    def outputs(model, inputs):
        model.to_onnx(tmp_path / "model.onnx")
        return run(tmp_path / "model.onnx", inputs)

    return outputs


@pytest.mark.parametrize(("p", "operator", "dim"), CASES)
def test_every_kind_of_model_agrees_far_from_the_origin(p, operator, dim, exported):
    X, y, queries = problem(dim)
    given = {} if p == 2 else {"lam": 0.3, "length": 1.0, "tol": 0.05}
    model = RadonRegressor(p, operator=operator, **given).fit(X, 1e3 + y)
    (values,) = exported(model, queries)
    assert_allclose(values[:, 0], model.predict(queries), atol=1e-6 * y.std(), rtol=0)


@pytest.mark.parametrize("p", [1.5, 1])
def test_profiles_and_neurons_go_on_far_beyond_the_data(p, exported):
    X, y, _ = problem(2)
    far = X.mean(0) + (X - X.mean(0)) * np.geomspace(1, 1e5, len(X))[:, None]
    for operator in ["relu", "quintic", "arctan"]:
        model = RadonRegressor(p, operator=operator, lam=0.3, length=1.0, tol=0.05).fit(X, y)
        assert_allclose(exported(model, far)[0][:, 0], model.predict(far), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "warped"},
        {"loss": "poisson", "clamp": (0.5, 2)},
        {"loss": "logistic", "p": 1},
        {"periodic": {2: 86400}, "sphere": (3, 4), "operator": "linear"},
        {"missing": "impute"},
        {"lam": 1e12, "p": 1},
    ],
    ids=str,
)
def test_what_surrounds_the_function_is_inside(options, exported):
    X, y, queries = problem(5)
    model = RadonRegressor(**options).fit(
        X, (y - y.min()) / (1 if "clamp" in options else np.ptp(y))
    )
    queries[0, 1] = np.nan
    (values,) = exported(model, queries)
    first = 0 if "missing" in options else 1
    assert np.isnan(values[:first]).all()
    assert_allclose(values[first:, 0], model.predict(queries[first:]), atol=1e-7)


@pytest.mark.filterwarnings("ignore:Column .* has categories")
@pytest.mark.parametrize("p", [2, 1.5, 1])
@pytest.mark.parametrize("names", [["no", "yes"], [3, 5, 9]])
def test_categories_and_classes(p, names, exported):
    X, y, _ = problem(2, 150)
    frame = pd.DataFrame({"label": X[:, 0], "_1": X[:, 1], "kind": np.resize([*"abé"], 150)})
    labels = np.array(names)[pd.qcut(y + (frame["kind"] == "a"), len(names), labels=False)]
    model = RadonClassifier(p, tol=None if p == 2 else 0.1).fit(frame, labels)
    frame.loc[:5, "kind"] = "new"
    predicted, probabilities = exported(model, frame)
    assert_array_equal(predicted, model.predict(frame))
    assert_allclose(probabilities, model.predict_proba(frame), atol=1e-7)


def test_several_targets_one_point_and_an_interpolator(exported):
    X, y, queries = problem(2)
    both = np.c_[y, y**2]
    for model in (RadonRegressor(2), RadonRegressor(1)):
        for rows in (slice(None), slice(1)):
            expected = model.fit(X[rows], both[rows]).predict(queries)
            assert_allclose(exported(model, queries)[0], expected, atol=1e-6)
    spline = RBFInterpolator(X, both, degree=-1)
    assert_allclose(exported(spline, queries)[0], spline(queries), atol=1e-5)
    with pytest.raises(ValueError, match="neighbors"):
        exported(RBFInterpolator(X, y, neighbors=20), queries)


def test_the_command_exports(command, tmp_path, request):
    data = request.config.rootpath / "data/concrete.csv"
    command("fit", data, "--target", "strength", "-o", "concrete.radon")
    command("export", "concrete.radon")
    frame = pd.read_csv(data).drop(columns="strength")
    (values,) = run(tmp_path / "concrete.onnx", frame.to_numpy(float))
    assert_allclose(values[:, 0], load(tmp_path / "concrete.radon").predict(frame), atol=1e-6)
