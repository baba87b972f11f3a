"""What is done with a fitted model: values, derivatives and error bars."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.interpolate
from scipy.spatial import KDTree
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.neural_network import MLPRegressor

from radonfit import RadonRegressor

from .case import Case, Feature, draw, frame
from .fits import spline

ROWS, DIM = 1500, 4
QUERIES, FEW_QUERIES = (1, 10_000, 100_000), (1, 1000, 10_000)
MODELS: dict[str, dict[str, Any]] = {
    "default": {},
    "cubic": {"operator": "cubic", "scale": "none"},
    "curve": {"operator": "cubic"},
    "p = 1.5": {"p": 1.5},
    "p = 1": {"p": 1},
    "tanh network": {"p": 1, "operator": "tanh"},
}
CALLS: dict[str, Callable[[Any, Any], Any]] = {
    "value": RadonRegressor.predict,
    "gradient": RadonRegressor.gradient,
    "hessian": RadonRegressor.hessian,
    "std": partial(RadonRegressor.predict, return_std=True),
    "interval": RadonRegressor.predict_interval,
    "outside": RadonRegressor.outside,
}
FLAGS = {"value": [], "std": ["--std"], "interval": ["--interval=0.9"], "outside": ["--outside"]}


@cache
def fitted(name: str) -> RadonRegressor:
    return RadonRegressor(**MODELS[name]).fit(*draw(ROWS, 1 if name == "curve" else DIM))


def use(name: str, step: str, rows: int, peer: Callable[[], Any] | None = None) -> Case:
    model = fitted(name)
    new, _ = draw(rows, model.n_features_in_, seed=1)
    model.save("model.radon")
    frame(new).write_csv("new.csv")
    order = {"gradient": 1, "hessian": 2}.get(step, 0)
    return Case(
        python=partial(CALLS[step], model, new),
        rust=[step, "model.radon", "new.csv"],
        command=["predict", "model.radon", "new.csv", *FLAGS[step]] if step in FLAGS else [],
        peer=partial(peer(), new) if peer else None,
        flops=rows * flops_per_row(model.report_, order),
        traffic=8.0 * rows * (DIM + DIM**order),
    )


def flops_per_row(report: dict[str, Any], order: int) -> float:
    """Each term takes a distance or a projection, a function that counts as a polynomial of
    degree 7 (or ReLU as 1), and a product for each distinct result."""
    results = 2 * [1, DIM, DIM * (DIM + 1) // 2][order]
    if terms := report["neurons"] or report["directions"]:
        return float(terms * (2 * DIM + (1 if report["operator"] == "relu" else 14) + results))
    return ROWS * (3 * DIM + 14 * max(order, 1) + results)


@cache
def peer_rbf() -> Any:
    return scipy.interpolate.RBFInterpolator(*draw(ROWS, DIM), kernel="cubic", smoothing=1.0)


@cache
def peer_process() -> Any:
    process = GaussianProcessRegressor(kernels.RBF(), alpha=0.1, optimizer=None)
    return partial(process.fit(*draw(ROWS, DIM)).predict, return_std=True)


def peer_network(name: str, activation: str) -> Any:
    width = (len(fitted(name).coef_),)
    return (
        MLPRegressor(hidden_layer_sizes=width, activation=activation, max_iter=5)
        .fit(*draw(ROWS, DIM))
        .predict
    )


def peer_tree() -> Any:
    return partial(KDTree(draw(ROWS, DIM)[0]).query, workers=-1)


def peer_curve() -> Any:
    curve = spline(*draw(ROWS, 1))
    return lambda new: curve(np.ravel(new))


def features() -> list[Feature]:
    compared: list[tuple[str, str, str, Callable[[], Any]]] = [
        ("default", "value", "SciPy's cubic", peer_rbf),
        ("cubic", "value", "SciPy", peer_rbf),
        ("curve", "value", "SciPy's BSpline", peer_curve),
        ("p = 1", "value", "MLPRegressor", partial(peer_network, "p = 1", "relu")),
        ("tanh network", "value", "MLPRegressor", partial(peer_network, "tanh network", "tanh")),
        ("default", "outside", "SciPy's KDTree", peer_tree),
    ]
    alone = [("p = 1.5", "value"), ("cubic", "interval"), ("p = 1", "interval")]
    alone += [(name, "gradient") for name in ("default", "cubic", "p = 1.5", "p = 1")]
    alone += [(name, "hessian") for name in ("cubic", "p = 1.5", "tanh network")]
    std = partial(use, "default", "std", peer=peer_process)
    return [
        Feature("std: default", "GaussianProcessRegressor", FEW_QUERIES, std),
        *(
            Feature(f"{step}: {name}", against, QUERIES, partial(use, name, step, peer=peer))
            for name, step, against, peer in compared
        ),
        *(
            Feature(f"{step}: {name}", "", QUERIES, partial(use, name, step))
            for name, step in alone
        ),
    ]
