"""p = 1 at a fixed lam against a network trained with weight decay."""

from __future__ import annotations

from functools import partial
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

from radonfit import RadonRegressor

from .baselines import real_data, weight_decay
from .baselines.weight_decay import Array
from .measure import heading, race, row

LAMS = [2.0, 8.0, 0.5]
ROWS = 2000


def run() -> None:
    for lam in LAMS:
        heading(
            f"Networks at lam = {lam:g}",
            *["table", "rows × columns", "objective", "Adam", "L-BFGS"],
            *["neurons", "seconds", "times faster"],
        )
        ratios = [compare(name, lam) for name in real_data.TABULAR]
        row("geometric mean", *[""] * 6, f"{geometric_mean(ratios):.1f}")


def standardised(name: str) -> tuple[Array, Array]:
    frame, _, y, _ = real_data.split(*real_data.load(name))
    X, y = frame.select_dtypes("number").to_numpy()[:ROWS], y[:ROWS]
    return (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std()


def compare(name: str, lam: float) -> float:
    """Print a row, and return the time of the better baseline over ours."""
    X, y = standardised(name)
    adam = partial(weight_decay.train, X, y, lam, weight_decay.adam)
    # With two threads each, NumPy's and SciPy's BLAS fight, and L-BFGS is up to 10 times slower.
    lbfgs = threadpool_limits.wrap(1)(partial(weight_decay.train, X, y, lam, weight_decay.lbfgs))
    ours = partial(RadonRegressor(p=1, lam=lam, scale="none").fit, X, y)
    *baselines, (seconds, model) = race(adam, lbfgs, ours, repeats=1)

    # The objective is computed here from the neurons, not taken from our report.
    cost = np.abs(model.coef_) @ np.linalg.norm(model.directions_, axis=1)
    objective = np.sum((y - model.predict(X)) ** 2) + lam * cost
    ratio = min(baselines, key=lambda baseline: baseline[1])[0] / seconds
    row(
        name,
        f"{len(X):,} × {X.shape[1]}",
        *(f"{value:.3f}" for value in [objective, *(value for _, value in baselines)]),
        len(model.coef_),
        f"{seconds:.2f}",
        f"{ratio:.1f}",
    )
    return ratio
