"""The iterative solver against ferreus_rbf, and automatic choices against SciPy."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from ferreus_rbf import RBFInterpolator as Ferreus
from ferreus_rbf.interpolant_config import InterpolantSettings, RBFKernelType
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator, make_smoothing_spline

from radonfit import RadonRegressor

from .baselines import real_data
from .measure import heading, peak_megabytes, race, row

Array = NDArray[np.float64]
# The points, their dimension, the kernel, and the noise with the smoothing that goes with it.
CASES = [
    (100_000, 2, "thin_plate", 0.0, 0.0),
    (1_000_000, 2, "thin_plate", 0.0, 0.0),
    (100_000, 2, "thin_plate", 0.05, 0.01),
    (100_000, 3, "linear", 0.0, 0.0),
    (100_000, 3, "cubic", 0.0, 0.0),
]
KERNELS = {"thin_plate": "ThinPlateSpline", "linear": "Linear", "cubic": "Cubic"}


def smooth(X: Array) -> Array:
    return np.asarray(np.cos(5 * X[:, 0]) * np.exp(X[:, 1]) + np.sin(2 * X.sum(1)))


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def ferreus(X: Array, y: Array, operator: str, nugget: float) -> Any:
    return Ferreus(
        X, y, InterpolantSettings(getattr(RBFKernelType, KERNELS[operator]), nugget=nugget)
    )


def run() -> None:
    heading(
        "Iterative solver",
        *["points × dimensions", "kernel", "fit, s", "times faster", "predict, s", "times faster"],
        *["MB, ours / theirs", "test error, ours / theirs"],
    )
    (small_time, small_memory), (time, memory), *_ = (compare(*case) for case in CASES)
    growth = f"{time / small_time:.1f} times as long, in {memory / small_memory:.1f} times"
    print(f"\nTen times the points take {growth} the memory.")
    heading(
        "Automatic choices", "data", "seconds", "against", "its seconds", "test error, ours / its"
    )
    terrain()
    curve()


def compare(n: int, d: int, operator: str, noise: float, nugget: float) -> tuple[float, float]:
    rng = np.random.default_rng(n + d)
    X, queries = rng.random((n, d)), rng.random((100_000, d))
    y = smooth(X) + noise * rng.normal(size=n)
    # Only the thin-plate case is smoothed, whose kernel is r² ln r / 2πd.
    lam = nugget / (2 * np.pi * d)
    ours = partial(RadonRegressor(operator=operator, lam=lam, scale="none").fit, X, y)
    theirs = partial(ferreus, X, y, operator, nugget)
    is_long = n > 100_000 or operator == "cubic"
    (their_fit, peer), (our_fit, model) = race(theirs, ours, repeats=1 if is_long else 2)
    assert model.converged_
    (their_predict, expected), (our_predict, values) = race(
        lambda: peer.evaluate(queries).ravel(), lambda: model.predict(queries), repeats=2
    )
    our_memory, their_memory = peak_megabytes(ours), peak_megabytes(theirs)
    row(
        f"{n:,} × {d}",
        operator + ", noisy" * (noise > 0),
        f"{our_fit:.2f}",
        f"{their_fit / our_fit:.1f}",
        f"{our_predict:.3f}",
        f"{their_predict / our_predict:.1f}",
        f"{our_memory:.0f} / {their_memory:.0f}",
        f"{rms(values - smooth(queries)):.2e} / {rms(expected - smooth(queries)):.2e}",
    )
    return our_fit, our_memory


def terrain() -> None:
    X, X_test, y, y_test = real_data.split(*real_data.load("jacksboro_dem"))
    fixed = RadonRegressor(operator="thin_plate", lam=0, scale="none")
    (seconds, model), (fixed_seconds, _), (local_seconds, local) = race(
        lambda: RadonRegressor().fit(X, y),
        lambda: fixed.fit(X, y),
        lambda: RBFInterpolator(X, y, neighbors=50)(X_test),
        repeats=2,
    )
    error = rms(model.predict(X_test) - y_test)
    for name, time, values in [
        ("our thin_plate at lam = 0", fixed_seconds, fixed.predict(X_test)),
        ("SciPy with neighbors=50", local_seconds, local),
    ]:
        row(
            f"Jacksboro, {len(y):,} points",
            f"{seconds:.2f}",
            name,
            f"{time:.2f}",
            f"{error:.3f} / {rms(values - y_test):.3f}",
        )


def curve() -> None:
    rng = np.random.default_rng(0)
    t = np.sort(rng.random(20_000))
    y = np.sin(12 * t) + 0.3 * rng.normal(size=len(t))
    # SciPy fails in small units.
    ((their_time, spline),) = race(lambda: make_smoothing_spline(2e4 * t, y), repeats=1)
    for unit in (1e-6, 2e4, 1e9):
        ((seconds, model),) = race(
            partial(RadonRegressor(operator="cubic").fit, unit * t[:, None], y), repeats=3
        )
        errors = [
            rms(values - np.sin(12 * t))
            for values in (model.predict(unit * t[:, None]), spline(2e4 * t))
        ]
        row(
            f"a curve of 20,000 points in [0, {unit:g}]",
            f"{seconds:.3f}",
            "SciPy's make_smoothing_spline",
            f"{their_time:.2f}",
            f"{errors[0]:.4f} / {errors[1]:.4f}",
        )
