"""The direct solver against SciPy's RBFInterpolator."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import RBFInterpolator

from radonfit import RadonRegressor

from .measure import heading, peak_megabytes, race, row

CASES = [
    (2000, 2, "thin_plate"),
    (2000, 3, "cubic"),
    (2000, 10, "linear"),
    (4000, 2, "cubic"),
    (4000, 5, "quintic"),
    (4000, 10, "thin_plate"),
    (8000, 2, "thin_plate"),
    (8000, 3, "linear"),
    (8000, 10, "cubic"),
]
QUERIES = 20_000
NOISE = 0.05
DIRECT: dict[str, Any] = {"scale": "none", "solver": "direct"}


def run() -> None:
    heading(
        "Direct solver",
        *["points × dimensions", "kernel", "fit, s", "times faster", "predict, s", "times faster"],
        *["MB, ours / SciPy's", "automatic lam ÷ SciPy's fit", "largest difference"],
    )
    for case in CASES:
        compare(*case)


def compare(n: int, d: int, operator: str) -> None:
    rng = np.random.default_rng(n + d)
    X, queries = rng.random((n, d)), rng.random((QUERIES, d))
    y = np.cos(5 * X[:, 0]) * np.exp(X[:, 1]) + np.sin(2 * X.sum(1))
    noisy = y + NOISE * rng.normal(size=n)
    theirs = partial(RBFInterpolator, X, y, kernel=operator.replace("plate", "plate_spline"))
    ours = partial(RadonRegressor(operator=operator, lam=0, **DIRECT).fit, X, y)
    automatic = partial(RadonRegressor(operator=operator, **DIRECT).fit, X, noisy)

    repeats = 7 if n <= 2000 else 3
    (their_fit, peer), (our_fit, model), (auto_fit, _) = race(
        theirs, ours, automatic, repeats=repeats
    )
    (their_predict, expected), (our_predict, values) = race(
        lambda: peer(queries), lambda: model.predict(queries), repeats=repeats
    )
    row(
        f"{n:,} × {d}",
        operator,
        f"{our_fit:.3f}",
        f"{their_fit / our_fit:.1f}",
        f"{our_predict:.3f}",
        f"{their_predict / our_predict:.1f}",
        f"{peak_megabytes(ours):.0f} / {peak_megabytes(theirs):.0f}",
        f"{auto_fit / their_fit:.2f}",
        f"{np.abs(values - expected).max():.0e}",
    )
