"""Dask, on a real cluster of two worker processes on loopback."""

import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import radonfit
from radonfit import RadonClassifier, RadonRegressor

# Dask leaves sockets for the collector when a worker dies.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
RNG = np.random.default_rng(0)
X = RNG.random((40_000, 4))
Y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * RNG.normal(size=len(X))
FRAME = pd.DataFrame(X).add_prefix("x").assign(kind=np.resize(["u", "v"], len(X)), y=Y)
FRAME.loc[np.argsort(Y)[-3:], "kind"] = "rare"


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as own,
    ):
        yield own


def test_arrays_with_weights_and_several_targets():
    both, weights = np.c_[Y, Y**2], RNG.random(len(X))
    expected = RadonRegressor(n_centers=200).fit(X, both, weights)
    rows = da.from_array(X, chunks=((9000, 0, 1, 30_999), 2))
    model = RadonRegressor(n_centers=200)
    radonfit.dask.fit(model, rows, da.from_array(both, chunks=7000), da.from_array(weights))
    assert model.lam_ == pytest.approx(expected.lam_, rel=1e-6)
    assert_allclose(radonfit.dask.predict(model, rows).compute(), expected.predict(X), atol=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        RadonRegressor(n_centers=200),
        RadonRegressor(n_centers=100, loss="huber", periodic={"x3": 1}),
        RadonClassifier(n_centers=100, loss="logistic", class_weight="balanced"),
    ],
    ids=["squared", "huber", "classes"],
)
def test_sorted_rows_an_empty_part_and_a_category_in_one_part(model):
    table, method = FRAME.copy(), "predict"
    if isinstance(model, RadonClassifier):
        table["y"], method = (
            np.array(["low", "mid", "top"])[np.digitize(Y, [0, 1])],
            "predict_proba",
        )
    inputs = table.drop(columns="y")
    expected = clone(model).fit(inputs, table["y"])
    ordered = table.iloc[np.argsort(Y)]
    parts = dd.from_map(
        lambda rows: ordered.iloc[slice(*rows)], [(0, 0), (0, 7), (7, 20_000), (20_000, None)]
    )
    radonfit.dask.fit(model, parts.drop(columns="y"), parts["y"])
    assert "kind=rare" in model.features_
    predicted = radonfit.dask.predict(model, parts.drop(columns="y"), method).compute()
    assert_allclose(predicted, getattr(expected, method)(inputs)[np.argsort(Y)], atol=1e-6)


def test_a_worker_that_is_killed_changes_nothing(client, tmp_path):
    def rows(block, block_id=None):
        if block_id[0] == 2:
            with (tmp_path / "visits").open("a") as visits:
                visits.write("x")
            # The second visit is that of the pass that sums the rows.
            if (tmp_path / "visits").read_text() == "xx":
                os.kill(os.getpid(), 9)
        return block

    plain, y = da.from_array(X, chunks=(8000, 4)), da.from_array(Y)
    expected = radonfit.dask.fit(RadonRegressor(n_centers=200), plain, y).predict(X[:99])
    before = set(client.run(os.getpid).values())
    model = radonfit.dask.fit(RadonRegressor(n_centers=200), plain.map_blocks(rows, meta=X[:0]), y)
    assert set(client.run(os.getpid).values()) != before
    assert_array_equal(model.predict(X[:99]), expected)


@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_every_kind_of_model_predicts(p):
    rows = da.from_array(X[:500, :2], chunks=((200, 0, 300), 2))
    model = RadonRegressor(p).fit(X[:99, :2], Y[:99])
    for method in ("predict", "predict_interval", "gradient", "outside"):
        lazy, expected = (
            radonfit.dask.predict(model, rows, method),
            getattr(model, method)(X[:500, :2]),
        )
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_allclose(lazy.compute(), expected, atol=1e-9)
    classifier = RadonClassifier(p).fit(X[:99, :2], np.where(Y[:99] > 0.5, "high", "low"))
    assert_array_equal(
        radonfit.dask.predict(classifier, rows).compute(), classifier.predict(X[:500, :2])
    )


def test_bad_input_is_named():
    rows, y = da.from_array(X[:90], chunks=(30, 4)), da.from_array(Y[:90])
    with pytest.raises(ValueError, match="row 10 of partition 1 has no value"):
        radonfit.dask.fit(RadonRegressor(), rows, da.where(da.arange(90) == 40, np.nan, y))
    with pytest.raises(ValueError, match="p is"):
        radonfit.dask.fit(RadonRegressor(p=1), rows, y)
    with pytest.raises(TypeError, match="Dask collections"):
        radonfit.dask.fit(RadonRegressor(), X, Y)
