"""Fits: each p, family of operators, loss and solver."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.interpolate
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor, kernels
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

import radonfit

from ..large import ferreus, rms
from .case import Array, Case, Feature, draw, frame

DENSE, SLOW_PEER, LONG = (50, 500, 5000), (50, 300, 3000), (1000, 10_000, 100_000)
GAMMA = 0.15
Peer = Callable[[Array, Array], Any]


def gaussian(alpha: float, dim: int = 4) -> dict[str, Any]:
    """The options for the kernel ``exp(-GAMMA r²)``, with ``alpha`` times its square norm."""
    lam = alpha * (GAMMA / np.pi) ** (dim / 2)
    return {"operator": "gaussian", "length": 0.5 / GAMMA**0.5, "lam": lam, "scale": "none"}


def fit(peer: Peer, rows: int, dim: int = 4, target: str = "values", **options: Any) -> Case:
    def table(rows: int, seed: int) -> tuple[Array, Any]:
        X, y = draw(rows, dim, 0.0 if options.get("lam") == 0 else 0.3, seed)
        if target == "counts":
            return X, np.random.default_rng(seed).poisson(np.exp(y / 2)).astype(float)
        return X, np.where(y > 1.4, "high", "low") if target == "classes" else y

    def error(model: Any) -> float:
        # Estimators predict, ferreus_rbf evaluates, and SciPy's objects are called.
        predict = getattr(model, "predict", getattr(model, "evaluate", model))
        values = np.ravel(predict(new))
        return float(np.mean(values != truth)) if target == "classes" else rms(values - truth)

    (X, y), (new, truth) = table(rows, 0), table(1000, 1)
    frame(X, y).write_csv("table.csv")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    kind = radonfit.RadonClassifier if target == "classes" else radonfit.RadonRegressor
    return Case(
        python=partial(kind(**options).fit, X, y),
        command=["fit", "table.csv", "--target", "y", "--json", *flags],
        peer=partial(peer, X, y),
        error=error,
    )


def feature(
    name: str, against: str, sizes: tuple[int, int, int], peer: Peer, **how: Any
) -> Feature:
    return Feature(f"fit: {name}", against, sizes, partial(fit, peer, **how))


def interpolator(rows: int, **arguments: Any) -> Case:
    """A fit and as many values, since with ``neighbors`` the work is in those."""
    (X, y), (new, truth) = draw(rows, 2, 0.0), draw(rows, 2, 0.0, 1)
    return Case(
        python=lambda: radonfit.RBFInterpolator(X, y, **arguments)(new),
        peer=lambda: scipy.interpolate.RBFInterpolator(X, y, **arguments)(new),
        error=lambda values: rms(values - truth),
    )


def spline(X: Array, y: Array) -> Any:
    order = np.argsort(X[:, 0])
    return scipy.interpolate.make_smoothing_spline(X[order, 0], y[order], lam=1.0)


def search(model: Any, **grid: Any) -> Peer:
    """A small search, as the least tuning that a user would get away with."""
    fitting: Peer = GridSearchCV(model, grid, cv=3).fit
    return fitting


def features() -> list[Feature]:
    rbf = partial(scipy.interpolate.RBFInterpolator, kernel="cubic")
    exact: dict[str, Any] = {"lam": 0, "scale": "none"}
    ridge = search(KernelRidge(kernel="rbf"), alpha=[0.03, 0.3], gamma=[0.05, 0.2])
    svr = partial(SVR, gamma=GAMMA, C=3.0)
    svr_search = search(svr(epsilon=0.0), C=[1.0, 10.0], gamma=[0.05, 0.2])
    matern = GaussianProcessRegressor(kernels.Matern(3.0, nu=2.5), alpha=0.1, optimizer=None)
    logistic = GaussianProcessClassifier(10 * kernels.RBF((2 * GAMMA) ** -0.5), optimizer=None)
    nystroem = partial(Nystroem, gamma=GAMMA, n_components=500, random_state=0)
    mlp = partial(search, alpha=[1e-3, 1e-1])
    network = mlp(MLPRegressor(random_state=0))
    return [
        feature("every default", "KernelRidge, searched", DENSE, ridge),
        feature("every default, 2-D", "KernelRidge, searched", DENSE, ridge, dim=2),
        feature("every default, 30-D", "KernelRidge, searched", DENSE, ridge, dim=30),
        feature("cubic", "SciPy", DENSE, rbf, operator="cubic", **exact),
        feature("laplacian:1.75", "SciPy's cubic", DENSE, rbf, operator="laplacian:1.75", **exact),
        feature("duchon:3.5", "SciPy's cubic", DENSE, rbf, operator="duchon:3.5", **exact),
        feature("bessel:2", "SciPy's cubic", DENSE, rbf, operator="bessel:2", length=3, **exact),
        feature("tanh", "KernelRidge, searched", DENSE, ridge, operator="tanh", scale="standard"),
        feature(
            "gaussian",
            "KernelRidge",
            DENSE,
            KernelRidge(0.3, kernel="rbf", gamma=GAMMA).fit,
            **gaussian(0.3),
        ),
        feature(
            "matern:2.5",
            "GaussianProcessRegressor",
            DENSE,
            matern.fit,
            operator="matern:2.5",
            length=3 / 5**0.5,
            lam=1.7e-4,
            scale="none",
        ),
        feature(
            "iterative, 2-D",
            "ferreus_rbf",
            LONG,
            partial(ferreus, operator="thin_plate", nugget=0.0),
            dim=2,
            operator="thin_plate",
            solver="iterative",
            **exact,
        ),
        feature(
            "iterative, 4-D",
            "SciPy",
            DENSE,
            partial(rbf, kernel="linear"),
            operator="linear",
            solver="iterative",
            **exact,
        ),
        feature(
            "a curve",
            "make_smoothing_spline",
            (50, 2000, 20_000),
            spline,
            dim=1,
            operator="cubic",
            lam=1.0,
            scale="none",
        ),
        feature(
            "centers",
            "Nystroem, Ridge",
            LONG,
            make_pipeline(nystroem(), Ridge(0.3)).fit,
            n_centers=500,
            **gaussian(0.3),
        ),
        feature("absolute", "SVR", DENSE, svr(epsilon=0).fit, loss="absolute", **gaussian(1 / 6)),
        feature(
            "epsilon_insensitive",
            "SVR",
            DENSE,
            svr(epsilon=0.2).fit,
            loss="epsilon_insensitive:0.2",
            **gaussian(1 / 6),
        ),
        feature("huber, automatic", "SVR, searched", DENSE, svr_search, loss="huber"),
        feature("quantile, automatic", "SVR, searched", DENSE, svr_search, loss="quantile:0.5"),
        feature(
            "hinge",
            "SVC",
            DENSE,
            SVC(gamma=GAMMA, C=3.0).fit,
            target="classes",
            loss="hinge",
            **gaussian(1 / 6),
        ),
        feature(
            "logistic",
            "GaussianProcessClassifier",
            SLOW_PEER,
            logistic.fit,
            target="classes",
            loss="logistic",
            **gaussian(0.05),
        ),
        feature(
            "poisson",
            "Nystroem, PoissonRegressor",
            DENSE,
            lambda X, y: make_pipeline(nystroem(), PoissonRegressor(alpha=2 / len(X))).fit(X, y),
            target="counts",
            loss="poisson",
            **gaussian(1.0),
        ),
        feature(
            "classes, every default",
            "SVC, searched",
            DENSE,
            search(SVC(), C=[1.0, 10.0], gamma=[0.05, 0.2]),
            target="classes",
        ),
        feature("p = 1.5", "MLPRegressor, searched", SLOW_PEER, network, p=1.5),
        feature("p = 1", "MLPRegressor, searched", SLOW_PEER, network, p=1),
        feature("p = 1, a curve", "MLPRegressor, searched", SLOW_PEER, network, dim=1, p=1),
        feature("p = 1, tanh", "MLPRegressor, searched", SLOW_PEER, network, p=1, operator="tanh"),
        feature("p = 1, huber", "MLPRegressor, searched", SLOW_PEER, network, p=1, loss="huber"),
        feature(
            "p = 1, pruned", "MLPRegressor, searched", SLOW_PEER, network, p=1, max_neurons="auto"
        ),
        feature(
            "p = 1, classes",
            "MLPClassifier, searched",
            SLOW_PEER,
            mlp(MLPClassifier(random_state=0)),
            target="classes",
            p=1,
        ),
        Feature("RBFInterpolator", "SciPy", DENSE, interpolator),
        Feature("RBFInterpolator, degree=-1", "SciPy", DENSE, partial(interpolator, degree=-1)),
        Feature(
            "RBFInterpolator, neighbors=30", "SciPy", DENSE, partial(interpolator, neighbors=30)
        ),
    ]
