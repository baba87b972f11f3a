"""Our RBFInterpolator against SciPy's, with the same arguments."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.interpolate

import radonfit

from .measure import heading, race, row

GAUSSIAN = {"kernel": "gaussian", "epsilon": 6, "smoothing": 1e-6}
# Points, dimensions, points to evaluate, and arguments.
CASES: list[tuple[int, int, int, dict[str, Any]]] = [
    (150, 2, 1, {}),
    (150, 3, 1, GAUSSIAN),
    (3000, 2, 20_000, GAUSSIAN),
    (3000, 3, 20_000, {"kernel": "multiquadric", "epsilon": 20}),
    (3000, 2, 20_000, {"degree": -1}),
    (10_000, 2, 20_000, {}),
    (100_000, 2, 20_000, {"neighbors": 20}),
    (100_000, 3, 20_000, {"neighbors": 100, "kernel": "cubic"}),
]


def run() -> None:
    columns = ["points × dimensions", "arguments", "fit, ms", "times faster", "evaluated at", "ms"]
    heading("RBFInterpolator", *columns, "times faster", "largest difference")
    for case in CASES:
        compare(*case)


def repeated(call: Callable[[], Any], count: int) -> Any:
    for _ in range(count - 1):
        call()
    return call()


def compare(n: int, dim: int, count: int, arguments: dict[str, Any]) -> None:
    rng = np.random.default_rng(n)
    y, x, calls = rng.random((n, dim)), rng.random((count, dim)), 300 if n < 1000 else 1
    d = np.cos(5 * y[:, 0]) * np.exp(y[:, 1])
    # Short calls need more turns before each side has had a quiet one.
    repeats = 20 if n < 1000 else 3
    fits = [
        partial(own.RBFInterpolator, y, d, **arguments) for own in (radonfit, scipy.interpolate)
    ]
    (fit, ours), (their_fit, theirs) = race(
        *(partial(repeated, own, calls) for own in fits), repeats=repeats
    )
    (spent, values), (their_spent, expected) = race(
        *(partial(repeated, partial(own, x), calls) for own in (ours, theirs)), repeats=repeats
    )
    row(
        f"{n:,} × {dim}",
        ", ".join(f"{name}={value}" for name, value in arguments.items()) or "defaults",
        *[f"{1e3 * fit / calls:.3g}", f"{their_fit / fit:.1f}", f"{count:,}"],
        *[f"{1e3 * spent / calls:.3g}", f"{their_spent / spent:.1f}"],
        f"{np.abs(values - expected).max():.0e}",
    )
