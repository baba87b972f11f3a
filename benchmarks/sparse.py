"""What p = 1 gives that a trainer does not: one answer, a proof, few neurons, and no search."""

from __future__ import annotations

import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from radonfit import RadonRegressor

from .baselines import real_data, weight_decay
from .baselines.weight_decay import Array
from .measure import heading, peak_megabytes, race, row
from .network import standardised
from .tables import Task, encoder, recorded_score


def run() -> None:
    warnings.simplefilter("ignore")
    seeds()
    proofs()
    pruning()
    against_mlp()
    growth()


def teacher(rows: int, columns: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """Noisy values of a random network of 5 neurons, then fresh points and their clean values."""
    rng = np.random.default_rng(seed)
    inner, offsets, outer = rng.normal(size=(columns, 5)), rng.normal(size=5), rng.normal(size=5)
    X = rng.normal(size=(rows + 5000, columns))
    clean = np.maximum(X @ (inner / np.linalg.norm(inner, axis=0)) - offsets / 2, 0) @ outer
    return X[:rows], clean[:rows] + 0.1 * rng.normal(size=rows), X[rows:], clean[rows:]


def seeds() -> None:
    def spread(objectives: list[float]) -> str:
        return f"{max(objectives) / min(objectives) - 1:.3%}"

    columns = ["lam = 8", "Adam", "lam = 2", "Adam", "all columns, chosen lam"]
    heading("The spread of the objective over 10 seeds", "table", *columns)
    for name in real_data.TABULAR:
        (X, y), task, cells = standardised(name), Task(name), []
        for lam in [8.0, 2.0]:
            plain = partial(RadonRegressor, p=1, lam=lam, scale="none")
            cells.append([plain(random_state=seed).fit(X, y).objective_ for seed in range(10)])
            cells.append([weight_decay.train(X, y, lam, weight_decay.adam, s) for s in range(10)])
        whole = partial(RadonRegressor, p=1, lam=RadonRegressor(p=1).fit(task.X, task.y).lam_)
        cells.append([whole(random_state=s).fit(task.X, task.y).objective_ for s in range(10)])
        row(name, *map(spread, cells))


def proofs() -> None:
    heading("Proofs", "points × dimensions", "activation", "tol", "proven gap", "seconds")
    cases = [(300, 2, "relu", 1e-6), (5000, 2, "relu", 1e-6), (50_000, 2, "relu", 0.1)]
    cases += [(2000, 3, "relu", 1e-3), (200, 4, "relu", 1e-3), (300, 5, "relu", 0.1)]
    cases += [(1000, 2, "tanh", 1e-3), (200, 3, "tanh", 1e-3)]
    for rows, columns, operator, tol in cases:
        model = RadonRegressor(p=1, operator=operator, length=1, lam=1, tol=tol, max_nodes=10**7)
        [(seconds, _)] = race(partial(model.fit, *teacher(rows, columns, 1)[:2]), repeats=1)
        gap = f"{model.gap_:.1e}" if model.certified_ else "none"
        row(f"{rows:,} × {columns}", operator, tol, gap, f"{seconds:.2f}")


def pruning() -> None:
    heading("Pruning a network of 5 neurons", "draw", "minimiser", "pruned", "its error", "seconds")
    for seed in range(100, 110):
        X, y, fresh, clean = teacher(3000, 12, seed)
        fit = partial(RadonRegressor(p=1, max_neurons="auto").fit, X, y)
        [(seconds, model)] = race(fit, repeats=1)
        error = np.sqrt(np.mean((model.predict(fresh) - clean) ** 2))
        row(seed, model.report_["pruned_from"], len(model.coef_), f"{error:.4f}", f"{seconds:.2f}")


def against_mlp() -> None:
    heading("Defaults against MLPRegressor", "table", "error ÷ its", "seconds", "÷ its search")
    ratios = []
    for name in real_data.TABULAR:
        task = Task(name)
        alphas = {"alpha": np.logspace(-4, 0, 5)}
        search = GridSearchCV(MLPRegressor(random_state=0), alphas, cv=5, n_jobs=2)
        peer = TransformedTargetRegressor(
            make_pipeline(encoder(), search), transformer=StandardScaler()
        )
        fits = (partial(model.fit, task.X, task.y) for model in [RadonRegressor(p=1), peer])
        (seconds, model), (theirs, _) = race(*fits, repeats=1)
        ratios.append([task.score(model) / recorded_score(name, "mlp"), seconds, seconds / theirs])
        row(name, *(f"{ratio:.3f}" for ratio in ratios[-1]))
    row("geometric mean", *(f"{geometric_mean(c):.3f}" for c in zip(*ratios, strict=True)))


def growth() -> None:
    heading("Large networks", "rows × columns", "lam", "neurons", "error", "seconds", "MB")
    cases: list[tuple[int, int, float | str]] = [(100_000, 12, 100), (1_000_000, 12, 1000)]
    for rows, columns, lam in [*cases, (1_000_000, 12, "auto"), (50_000, 300, 500)]:
        X, y, fresh, clean = teacher(rows, columns, 2)
        fit = partial(RadonRegressor(p=1, lam=lam).fit, X, y)
        [(seconds, model)] = race(fit, repeats=1)
        error = np.sqrt(np.mean((model.predict(fresh) - clean) ** 2))
        cells = [len(model.coef_), f"{error:.4f}", f"{seconds:.1f}", f"{peak_megabytes(fit):.0f}"]
        row(f"{rows:,} × {columns}", lam, *cells)
