"""Awkward but ordinary data, for every p and solver, through Python and the command line."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from radonfit import RadonRegressor

SOLVERS = [
    {"solver": "direct"},
    {"solver": "iterative"},
    {"n_centers": 300},
    {"p": 1.5},
    {"p": 1},
]
RNG = np.random.default_rng(0)
X, NEW = RNG.random((80, 2)), RNG.uniform(0.15, 0.85, (40, 2))


def truth(points):
    return np.sin(3 * points[:, 0]) + points[:, 1] ** 2


Y = truth(X) + 0.02 * RNG.normal(size=len(X))


class Python:
    def __init__(self, solver):
        self.solver = solver

    def fit(self, inputs, y, weights=None, **options):
        self.model = RadonRegressor(**self.solver, **options).fit(inputs, y, weights)
        self.report = self.model.report_
        return self

    def predict(self, inputs):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            values = self.model.predict(inputs)
        self.said = [str(own.message) for own in caught]
        return values


class Command:
    def __init__(self, solver, command):
        self.solver, self.command = solver, command

    def run(self, *arguments, table):
        text = pd.DataFrame(table).rename(columns=lambda name: f"c{name}").to_csv(index=False)
        done = self.command(*arguments, "--json", input=text.encode(), status=None)
        if done.returncode:
            raise ValueError(done.stderr)
        self.said = done.stderr.splitlines()
        return json.loads(done.stdout)

    def fit(self, inputs, y, weights=None, **options):
        table = pd.DataFrame(inputs).assign(y=y)
        if weights is not None:
            table, options = table.assign(w=weights), options | {"sample_weight": "cw"}
        given = [f"--{key.replace('_', '-')}={own}" for key, own in (self.solver | options).items()]
        self.report = self.run("fit", "-", "--target=cy", "-o", "model", *given, table=table)
        return self

    def predict(self, inputs):
        return np.array(self.run("predict", "model", "-", table=inputs)["prediction"], dtype=float)


@pytest.fixture(params=SOLVERS, ids=lambda own: "=".join(map(str, *own.items())))
def solver(request):
    return request.param


@pytest.fixture(params=["python", "command"])
def fit(request, solver, command):
    return (Python(solver) if request.param == "python" else Command(solver, command)).fit


def assert_good(model, inputs=NEW, values=None, unit=1.0, limit=0.03):
    expected = truth(NEW) if values is None else values
    assert np.sqrt(np.mean(((model.predict(inputs) - expected) / unit) ** 2)) < limit


@pytest.mark.parametrize("nudge", [0, 1e-16, 1e-9])
def test_repeated_points(fit, nudge):
    twice = np.r_[X, X[:9] + nudge]
    model = fit(twice, truth(np.r_[X, X[:9]]), lam=0, **coarse(fit))
    assert model.report["points"] == len(X)
    assert_allclose(model.predict(X), truth(X), atol=1e-4)
    with pytest.raises(ValueError, match=r"(row \d and row 8\d|line \d+ and line \d\d) give"):
        fit(twice, np.r_[Y, Y[:9] + 1], lam=0)
    assert_good(fit(np.r_[X, X + nudge], np.r_[Y + 0.3, Y - 0.3]))


def coarse(fit):
    return {"tol": 0.02} if fit.__self__.solver.get("p") == 1.5 else {}


@pytest.mark.parametrize(
    "embed",
    [
        lambda own: np.c_[own, own @ [0.3, 0.7]],
        lambda own: np.c_[own, own[:, 0]],
        lambda own: np.c_[own, np.full(len(own), 7.0)],
        lambda own: np.c_[own, own[:, 0] > 0.5, own[:, 0] <= 0.5],
    ],
    ids=["plane", "copy", "constant", "one-hot"],
)
def test_columns_that_depend_on_each_other(fit, embed):
    model = fit(embed(X), Y, operator="cubic")
    assert any("dropped" in note or "left out" in note for note in model.report["notes"])
    assert_good(model, embed(NEW) + np.eye(embed(X).shape[1])[-1] * 1e-3, limit=0.05)


def test_a_tilted_line(fit):
    line = X[:, :1] * [1, 2] + [0, 5]
    assert_good(fit(line, truth(line * [1, 0])), line + [1e-3, -1e-3], truth(line * [1, 0]))


@pytest.mark.parametrize("rows", [1, 2, 3, 7])
def test_few_rows(fit, rows):
    wide = np.random.default_rng(rows).random((rows + 20, 6))
    for options in ({}, {"operator": "cubic", "lam": 1}):
        values = fit(wide[:rows], Y[:rows], **options).predict(wide[:rows] + 0.01)
        assert np.abs(values - Y[:rows].mean()).max() <= 1.5 * np.ptp(Y[:rows]) + 1e-12


@pytest.mark.parametrize(
    ("origin", "units"), [([5e5, 4e6], 100), ([1.7e9, 0], [1e4, 1]), (0, [1e6, 1]), (0, 1e-9)]
)
def test_origins_and_units(fit, origin, units):
    expected = fit(X, Y).predict(NEW)
    exact = fit.__self__.solver.get("p", 2) > 1
    assert_good(
        fit(X * units + origin, Y), NEW * units + origin, expected, limit=1e-5 if exact else 0.01
    )


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e12), (0, 1e-12), (1e9, 1)])
def test_the_size_of_the_target(fit, origin, unit):
    expected = origin + unit * fit(X, Y).predict(NEW)
    exact = fit.__self__.solver.get("p", 2) > 1
    assert_good(fit(X, origin + unit * Y), NEW, expected, unit, limit=1e-4 if exact else 0.01)
    assert_allclose(fit(X, np.full(len(X), origin + unit)).predict(NEW), origin + unit, rtol=1e-12)


@pytest.mark.parametrize(
    "points",
    [
        np.mgrid[0:1:11j, 0:1:11j].reshape(2, -1).T,
        np.mgrid[0:1:6j, 0:1:60j].reshape(2, -1).T,
        np.r_[X, np.repeat(X[:5], 20, 0) + 1e-5 * RNG.normal(size=(100, 2))],
    ],
    ids=["grid", "lines", "clusters"],
)
def test_layouts(fit, points):
    assert_good(fit(points, truth(points)))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_missing_values(fit, bad):
    holed = X.copy()
    holed[3, 1] = bad
    with pytest.raises(ValueError, match=r'(row 3|line 5) has .* column "[xc]1".*`missing`'):
        fit(holed, Y)
    expected = fit(np.delete(X, 3, 0), np.delete(Y, 3)).predict(NEW)
    assert_allclose(fit(holed, Y, 1.0 * (np.arange(len(X)) != 3)).predict(NEW), expected)
    model = fit(holed, Y, missing="drop")
    assert_allclose(model.predict(NEW), expected)
    if isinstance(model, Command):
        assert np.isnan(model.predict(holed)).nonzero()[0] == [3] and "1." in model.said[0]
    else:
        with pytest.raises(ValueError, match="NaN"):
            model.predict(holed)
    assert np.isfinite(fit(holed, Y, missing="impute").predict(holed)).all()


def test_negative_weights_and_a_tight_memory_limit(fit):
    with pytest.raises(ValueError, match="(row 0|line 2) has the weight -1"):
        fit(X, Y, np.r_[-1, np.ones(79)])
    with pytest.raises((MemoryError, ValueError), match=r"needs about .*B of memory"):
        fit(X, Y, memory_limit="1kB")


def test_categories(fit):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.resize(["u", "v"], len(X))})
    model = fit(frame.assign(id=[f"r{row}" for row in range(80)]), Y + (frame["kind"] == "u"))
    assert any("identifies" in note for note in model.report["notes"])
    new = pd.DataFrame({"a": NEW[:, 0], "b": NEW[:, 1], "kind": "w", "id": "r"})
    values = model.predict(new if isinstance(model, Python) else new[new.columns[::-1]])
    assert len(model.said) == 1 and "categories" in model.said[0]
    assert np.abs(values - truth(NEW) - 0.5).max() < 0.7
