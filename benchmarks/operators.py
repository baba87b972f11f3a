"""The cost of other operators, exponents and losses, against the plain fit."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radonfit import RadonRegressor

from .measure import heading, race, row

SMOOTH = ["gaussian_ridge", "tanh", "arctan", "erf", "softplus", "gelu", "silu"]
ACTIVATIONS = ["thin_plate", "quintic", "laplacian:2.5", "bessel:3", *SMOOTH]
KERNELS = [*ACTIVATIONS[1:], "integrated:0.5:erf", "gaussian", "matern:1.5"]


def sample(n: int, d: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    rng = np.random.default_rng(n + d)
    X = rng.random((n, d))
    return X, np.sin(4 * X[:, 0]) * np.exp(X[:, 1]) + np.abs(X.sum(1) - d / 2) + rng.normal(
        0, 0.1, n
    )


def run() -> None:
    heading(
        "Prediction", "p", "points × dimensions", "ns a term", "other operators ÷ that", "slowest"
    )
    for d in (2, 10):
        # In 10 dimensions a Duchon spline needs thousands of polynomial terms.
        predictions(2, d, "thin_plate", KERNELS + ["duchon:2.25", "duchon:3"] * (d == 2))
        predictions(1, d, "relu", ACTIVATIONS)

    heading(
        "p = 1.5 in 3 dimensions",
        "lam",
        "2,000 rows, s",
        "÷ direct p = 2",
        "5,000 rows, s",
        "50,000 rows, s",
        "growth",
    )
    for lam in (1.0, 0.1, 0.01):
        fit = RadonRegressor(p=1.5, lam=lam).fit
        direct = RadonRegressor(operator="cubic", lam=lam, solver="direct").fit
        calls = [
            partial(direct, *sample(2000, 3)),
            *(partial(fit, *sample(n, 3)) for n in (2000, 5000, 50_000)),
        ]
        base, small, medium, large = (seconds for seconds, _ in race(*calls, repeats=2))
        row(
            lam,
            f"{small:.3f}",
            f"{small / base:.1f}",
            f"{medium:.2f}",
            f"{large:.2f}",
            f"{large / medium:.1f}",
        )

    heading("Default fits of 1,000 rows in 3 dimensions, s", "loss", "p = 2", "p = 1.5", "p = 1")
    X, y = sample(1000, 3)
    for loss in ["squared", "huber", "quantile:0.9", "logistic"]:
        target = y > np.median(y) if loss == "logistic" else y
        fits = [partial(RadonRegressor(p, loss=loss).fit, X, target) for p in (2, 1.5, 1)]
        row(loss, *(f"{seconds:.2f}" for seconds, _ in race(*fits, repeats=1)))


def predictions(p: int, d: int, plain: str, others: list[str]) -> None:
    """Networks differ in width, so times are compared for each term and query."""
    n, queries = 1000, np.random.default_rng(0).random((50_000, d))
    X, y = sample(n, d)
    # Rough values and a short length give every network some width.
    y += np.sin(25 * X[:, 0] * X[:, 1])
    options: dict[str, Any] = {
        "p": p,
        "length": 0.1 if p == 1 else 1,
        "lam": 0.3,
        "tol": 0.9 if p == 1 else None,
    }
    models = [RadonRegressor(operator=name, **options).fit(X, y) for name in [plain, *others]]
    times = race(*(partial(model.predict, queries) for model in models), repeats=12)
    costs = [
        seconds / (model.report_["neurons"] or n)
        for (seconds, _), model in zip(times, models, strict=True)
    ]
    ratios = np.array(costs[1:]) / costs[0]
    row(
        p,
        f"{n:,} × {d}",
        f"{1e9 * costs[0] / len(queries):.2f}",
        f"{ratios.min():.1f} to {ratios.max():.1f}",
        others[ratios.argmax()],
    )
