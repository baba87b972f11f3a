"""`radonfit grid`, read back by NumPy and pandas."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from radonfit import RadonRegressor


@pytest.fixture
def grid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, status=0):
        command = [sys.executable, "-m", "radonfit", "grid", "m.radon", *arguments.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


def terrain(dim=2, targets=(), **options):
    points = np.random.default_rng(0).random((60, dim)) * [30, 20, 10][:dim] - [5, 0, 0][:dim]
    X = pd.DataFrame(points, columns=["=east", "north", "up"][:dim])
    y = np.multiply.outer(np.sin(points[:, 0] / 5) + points[:, -1] / 10, np.ones(targets))
    model = RadonRegressor(**options).fit(X, y)
    model.save("m.radon")
    return model, X


def cells(X, *axes):
    mesh = np.meshgrid(*axes[::-1], indexing="ij")[::-1]
    return pd.DataFrame(np.stack([axis.ravel() for axis in mesh], 1), columns=X.columns)


@pytest.mark.parametrize("p", [2, 1.5])
def test_the_three_formats_hold_the_predictions_and_the_mask(grid, p):
    model, X = terrain(p=p)
    X.to_csv("data.csv", index=False)
    at = cells(X, np.arange(-8, 28.1, 2), np.arange(0, 20.1, 2))
    expected = np.where(KDTree(X).query(at)[0] <= 2.5, model.predict(at), np.nan)
    assert 0 < np.isnan(expected).mean() < 0.5
    for name in ["g.csv", "g.npy", "g.asc"]:
        grid(f"--range -8:28,0:20 --step 2 --mask 2.5 -o {name} " + "--data data.csv" * (p < 2))

    table = pd.read_csv("g.csv")
    assert list(table) == ["'=east", "north", "prediction"]
    np.testing.assert_allclose(table, np.c_[at, expected], atol=1e-12)
    np.testing.assert_allclose(np.load("g.npy"), expected.reshape(11, 19), atol=1e-12)
    header = dict(np.loadtxt("g.asc", dtype=str, max_rows=6))
    assert list(map(float, header.values())) == [19, 11, -8, 0, 2, -99999]
    from_north = np.nan_to_num(expected, nan=-99999).reshape(11, 19)[::-1]
    np.testing.assert_allclose(np.loadtxt("g.asc", skiprows=6), from_north, atol=1e-12)


def test_a_volume_of_two_targets_covers_the_data_by_default(grid):
    model, X = terrain(dim=3, targets=2)
    grid("--size 4,5,6 -o g.npy")
    at = cells(X, *map(np.linspace, X.min(), X.max(), [4, 5, 6]))
    np.testing.assert_allclose(np.load("g.npy"), model.predict(at).reshape(6, 5, 4, 2), atol=1e-9)


def test_bad_requests_are_named_and_leave_no_file(grid, tmp_path):
    terrain(p=1)
    for arguments, cause in [
        ("--step 1,2 -o g.asc", "square cells"),
        ("--step 1e-9 -o g.npy", "above the limit"),
        ("--range 0:1 -o g.npy", "for each of"),
        ("--mask 1 -o g.npy", "give the data"),
        ("-o g.tif", "csv, npy or asc"),
    ]:
        assert cause in grid(arguments, status=1)
    terrain(dim=1)
    assert "2 or 3 columns" in grid("-o g.npy", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["m.radon"]
