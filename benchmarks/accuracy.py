"""The defaults on real tables: test errors, honesty of the error bars, and time."""

from __future__ import annotations

import warnings
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from radonfit import RadonRegressor

from .baselines import more_data, real_data
from .measure import heading, race, row
from .tables import ROWS, Task, encoder, recorded_score

PEERS = {"krr": "÷ tuned kernel ridge", "hgb": "÷ boosted trees", "ridge": "÷ ridge"}


def run() -> None:
    warnings.simplefilter("ignore")
    errors("Defaults on the tables that chose them", real_data.TABULAR)
    errors("Defaults on other tables", list(more_data.REGRESSION))
    coverage()
    whole_tables()


def peer(name: str, task: Task) -> Any:
    if name == "hgb":
        return HistGradientBoostingRegressor(random_state=0)
    width = encoder().fit_transform(task.X).shape[1]
    grid = {"alpha": np.logspace(-3, 1, 5), "gamma": np.logspace(-1.5, 0.5, 5) / width}
    search = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=5)
    model = make_pipeline(encoder(), search if name == "krr" else RidgeCV())
    return TransformedTargetRegressor(model, transformer=StandardScaler())


def errors(title: str, names: list[str]) -> None:
    columns = ["error", *PEERS.values(), "validation ÷ test", "seconds", "÷ grid search"]
    heading(title, "table", "rows", "choice", *columns)
    table = []
    for name in names:
        task = Task(name)
        models = [RadonRegressor(), *(peer(kind, task) for kind in PEERS)]
        fits = race(*(partial(model.fit, task.X, task.y) for model in models), repeats=1)
        ours, *theirs = (task.score(model) for model in models)
        if name in real_data.TABULAR:
            theirs = [recorded_score(name, kind) for kind in PEERS]
        report = models[0].report_
        honesty = report["validation_error"] / task.all_y.std() / ours
        seconds, search = fits[0][0], fits[1][0]
        table.append(
            [ours, *(ours / score for score in theirs), honesty, seconds, seconds / search]
        )
        choice = f"{report['scale']}, {report['operator']}"
        row(name, f"{len(task.y):,}", choice, *(f"{cell:.3f}" for cell in table[-1]))
    row("geometric mean", "", "", *(f"{geometric_mean(c):.3f}" for c in zip(*table, strict=True)))


def coverage() -> None:
    heading(
        "Coverage of 90% intervals", "table", "test rows", "p = 2", "p = 1", "p = 2, 8,000 rows"
    )
    for name in [*real_data.TABULAR, *more_data.REGRESSION]:
        task = Task(name)
        if len(task.y_test) < 1000:
            continue
        cells = []
        for p, own in [(2, task), (1, task), (2, Task(name, 4 * ROWS))]:
            low, high = RadonRegressor(p=p).fit(own.X, own.y).predict_interval(own.X_test).T
            cells.append(f"{np.mean((low <= own.y_test) & (own.y_test <= high)):.1%}")
        row(name, f"{len(task.y_test):,}", *cells)


def whole_tables() -> None:
    heading("Whole tables", "table", "rows", "error", "boosted trees", "solver", "seconds")
    for name in ["diamonds", "deliveries"]:
        task = Task(name, None)
        [(seconds, model)] = race(partial(RadonRegressor().fit, task.X, task.y), repeats=1)
        scores = (task.score(own) for own in [model, peer("hgb", task).fit(task.X, task.y)])
        cells = [*(f"{score:.4f}" for score in scores), model.report_["solver"], f"{seconds:.1f}"]
        row(name, f"{len(task.y):,}", *cells)
