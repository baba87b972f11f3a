"""The classifier's log loss on public tables, against boosted trees."""

from __future__ import annotations

import warnings
from functools import partial
from statistics import geometric_mean

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from radonfit import RadonClassifier

from .baselines import more_data, real_data
from .measure import heading, race, row
from .tables import Task


def run() -> None:
    warnings.simplefilter("ignore")
    ours: dict[str, dict[str, object]] = {
        "default": {},
        "logistic": {"loss": "logistic"},
        "p = 1": {"p": 1},
    }
    heading(
        "Log loss", "table", "classes", "boosted trees", *(f"{k} ÷ that" for k in ours), "seconds"
    )
    table = []
    for name in [*real_data.CLASSIFICATION, *more_data.CLASSIFICATION]:
        task = Task(name)
        models = [HistGradientBoostingClassifier(random_state=0)]
        models += [RadonClassifier().set_params(**options) for options in ours.values()]
        fits = race(*(partial(model.fit, task.X, task.y) for model in models), repeats=1)
        trees, *losses = (
            log_loss(task.y_test, model.predict_proba(task.X_test), labels=model.classes_)
            for model in models
        )
        table.append([trees, *(loss / trees for loss in losses)])
        times = ", ".join(f"{seconds:.1f}" for seconds, _ in fits[1:])
        row(name, len(models[0].classes_), *(f"{cell:.3f}" for cell in table[-1]), times)
    row("geometric mean", "", *(f"{geometric_mean(c):.3f}" for c in zip(*table, strict=True)), "")
