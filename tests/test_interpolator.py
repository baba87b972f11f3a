"""RBFInterpolator against SciPy's."""

import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator as SciPy
from sklearn.exceptions import ConvergenceWarning

from radonfit import RBFInterpolator

POWERS = ["linear", "thin_plate_spline", "cubic", "quintic"]
KERNELS = [*POWERS, "multiquadric", "inverse_multiquadric", "inverse_quadratic", "gaussian"]


def problem(n, dim, seed=0):
    rng = np.random.default_rng(seed)
    y = (np.arange(n)[:, None] + rng.random((n, 1)) / 2) / n if dim == 1 else rng.random((n, dim))
    return 7 * y + 3, 5 + np.sin(4 * y).sum(1), 7 * rng.uniform(-0.1, 1.1, (60, dim)) + 3


def test_scipys_own_tests(tmp_path):
    arguments = ["-p", "in_place_of_scipy", "-p", "no:cacheprovider", "-q", "-rf", "--tb=line"]
    module = [
        "--pyargs",
        "scipy.interpolate.tests.test_rbfinterp",
        "-W",
        "error::sklearn.exceptions.ConvergenceWarning",
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "COLUMNS": "300"}
    call = [sys.executable, "-m", "pytest", *arguments, *module]
    text = subprocess.run(call, cwd=tmp_path, env=environment, capture_output=True).stdout.decode()
    assert set(re.findall(r"FAILED \S+::(\w+)", text)) == {"test_chunking", "test_rank_error"}, text
    assert int(re.findall(r"(\d+) passed", text)[0]) > 150


@pytest.mark.filterwarnings("ignore:`degree` should not be below")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dim", [1, 2, 4])
def test_every_argument_gives_scipys_numbers(kernel, dim):
    y, d, x = problem(25 if dim == 1 else 90, dim)
    ridges = np.random.default_rng(1).random(len(y))
    for degree in [None, -1, 0, 1, 3 if dim < 4 else 2]:
        for smoothing in [0, 0.3, ridges, ridges * (ridges > 0.3)]:
            for neighbors in [None, 20]:
                given = (y, d, neighbors, smoothing, kernel, 2.5 if dim < 4 else 0.6, degree)
                expected = SciPy(*given)(x)
                limit = 1e-7 * np.abs(expected).max()
                assert_allclose(RBFInterpolator(*given)(x), expected, atol=limit, rtol=0)


@pytest.mark.filterwarnings("ignore:`degree` should not be below")
@pytest.mark.parametrize("kernel", [*POWERS, "multiquadric"])
@pytest.mark.parametrize("n", [299, 420])
def test_the_solvers_for_few_and_for_more_points_give_scipys_numbers(kernel, n):
    y, d, x = problem(n, 3)
    d, ridges = np.c_[d, d**2], np.random.default_rng(1).random(n)
    for degree in [None, -1, 0, 1]:
        for smoothing in [0, 0.3, ridges, ridges * (ridges > 0.3)]:
            given = (y, d, None, smoothing, kernel, 1.5, degree)
            expected = SciPy(*given)(x)
            limit = 1e-7 * np.abs(expected).max()
            assert_allclose(RBFInterpolator(*given)(x), expected, atol=limit, rtol=0)


@pytest.mark.parametrize("neighbors", [None, 25])
def test_tensors_of_complex_values_and_their_derivatives(neighbors):
    y, d, x = problem(80, 2)
    d = d[:, None, None] ** np.array([[1, 2, 0.5], [0, 1, -1]]) * np.exp(1j * y[:, :1, None])
    ours, theirs = (kind(y, d, neighbors, kernel="quintic") for kind in (RBFInterpolator, SciPy))
    assert_allclose(ours(x), theirs(x), atol=1e-7)
    for name in ["y", "d", "d_shape", "d_dtype", "neighbors", "smoothing", "epsilon", "powers"]:
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for function, derivative in [(theirs, ours.gradient), (ours.gradient, ours.hessian)]:
        slopes = [(function(x + step) - function(x - step)) / 2e-5 for step in 1e-5 * np.eye(2)]
        assert_allclose(derivative(x), np.stack(slopes, -1), atol=2e-3)
    assert_array_equal(pickle.loads(pickle.dumps(ours))(x), ours(x))
    assert ours(x[:0]).shape == (0, 2, 3) and ours.gradient(x[:0]).shape == (0, 2, 3, 2)
    assert np.isnan(ours([[np.nan, 1]])).all()


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "multiquadric"])
def test_automatic_smoothing_is_a_value_of_scipys_that_does_well(kernel):
    y, d, _ = problem(400, 2)
    noisy = d + 0.2 * np.random.default_rng(1).normal(size=len(d))
    ours = RBFInterpolator(y, noisy, smoothing="auto", kernel=kernel, epsilon=0.7, degree=2)
    theirs = [
        SciPy(y, noisy, None, factor * ours.smoothing, kernel, 0.7, 2)(y)
        for factor in (1, 0.03, 30)
    ]
    assert_allclose(ours(y), theirs[0], atol=1e-7)
    assert np.argmin([np.std(values - d) for values in theirs]) == 0


def test_a_large_set_is_interpolated_globally():
    y, d, x = problem(40_000, 2)
    spline, inside = RBFInterpolator(y, d), x.clip(3.5, 9.5)
    assert_allclose(spline(y[:500]), d[:500], atol=1e-6)
    assert_allclose(spline(inside), 5 + np.sin(4 * (inside - 3) / 7).sum(1), atol=1e-4)


def test_threads_share_one_interpolator():
    y, d, x = problem(300, 2)
    for spline in (RBFInterpolator(y, d), RBFInterpolator(y, d, neighbors=30)):
        with ThreadPoolExecutor(4) as pool:
            for values in pool.map(spline, [np.tile(x, (30, 1))] * 8):
                assert_allclose(values[:60], spline(x), atol=1e-12)


@pytest.mark.parametrize("neighbors", [None, 12])
def test_what_scipy_finds_singular_is_fitted_or_explained(neighbors):
    y, d, x = problem(40, 2)
    twice, clean = np.r_[y, y[:5] + 1e-15], RBFInterpolator(y, d, neighbors)(x)
    assert_allclose(RBFInterpolator(twice, np.r_[d, d[:5]], neighbors)(x), clean, atol=1e-9)
    for smoothing in (0, np.r_[0, np.ones(39), np.zeros(5)]):
        with pytest.raises(np.linalg.LinAlgError, match="row 0 and row 40.*smoothing"):
            RBFInterpolator(twice, np.r_[d, d[0] + 1, d[1:5]], neighbors, smoothing)
    line = y[:, :1] * [1, 2]
    values = RBFInterpolator(line, np.sin(line[:, 0]), neighbors)(line + [1e-4, 0])
    assert_allclose(values, np.sin(line[:, 0]), atol=1e-3)


def test_bad_values_are_named():
    y, d, _ = problem(40, 2)
    with pytest.raises(ValueError, match="`d` has nan in row 3"):
        RBFInterpolator(y, np.where(np.arange(40) == 3, np.nan, d))
    for bad in [{"smoothing": -1}, {"smoothing": "gcv"}, {"epsilon": 0}, {"degree": -2}]:
        with pytest.raises(ValueError, match=next(iter(bad))):
            RBFInterpolator(y, d, **bad)
    with pytest.warns(ConvergenceWarning, match="ill-conditioned"):
        RBFInterpolator(y, np.sign(d - 5.5), kernel="gaussian", epsilon=0.01)
