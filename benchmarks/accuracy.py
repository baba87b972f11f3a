"""The test error of the defaults on real tables, beside the recorded scores of the peers."""

from __future__ import annotations

import json
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from radonfit import RadonRegressor

from .baselines import real_data
from .measure import heading, race, row

ROWS = 2000
PEERS = {"ridge": "ridge", "krr": "tuned kernel ridge", "hgb": "boosted trees", "mlp": "MLP"}


def run() -> None:
    warnings.filterwarnings("ignore", "Column .* has categories that the training data did not")
    recorded = json.loads((Path(__file__).parent / "baselines/peer_scores.json").read_text())
    heading("Defaults on real tables", "table", "p = 2", "p = 1", *PEERS.values(), "seconds")
    table = []
    for name in real_data.TABULAR:
        X, y = real_data.load(name)
        X_train, X_test, y_train, y_test = real_data.split(X, y)
        fits = [partial(RadonRegressor(p=p).fit, X_train[:ROWS], y_train[:ROWS]) for p in [2, 1]]
        results = race(*fits, repeats=1)
        errors = [np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)) for _, model in results]
        scores = [error / y.std() for error in errors]
        scores += [recorded["scores"][name][peer] for peer in PEERS]
        times = ", ".join(f"{seconds:.2f}" for seconds, _ in results)
        row(name, *(f"{score:.3f}" for score in scores), times)
        table.append(scores)
    row("geometric mean", *(f"{geometric_mean(c):.3f}" for c in zip(*table, strict=True)), "")
