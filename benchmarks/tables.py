"""Real tables under the protocol of the recorded scores, and what the peers need to read them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .baselines import more_data, real_data

ROWS = 2000


class Task:
    """The first ``rows`` training rows of a table, and its test rows."""

    def __init__(self, name: str, rows: int | None = ROWS) -> None:
        X, y = more_data.load(name) if name in more_data.SETS else real_data.load(name)
        X_train, self.X_test, y_train, self.y_test = real_data.split(X, y)
        self.X, self.y, self.all_y = X_train[:rows], y_train[:rows], y

    def score(self, model: Any) -> float:
        """The test RMSE over the standard deviation of the whole table's target."""
        errors = model.predict(self.X_test) - self.y_test
        return float(np.sqrt(np.mean(errors**2)) / self.all_y.std())


def recorded_score(name: str, peer: str) -> float:
    recorded = json.loads((Path(__file__).parent / "baselines/peer_scores.json").read_text())
    return float(recorded["scores"][name][peer])


def encoder() -> Any:
    """Standardised numbers, and an indicator for each category."""
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categories = make_column_selector(dtype_include="category")
    return make_column_transformer((indicators, categories), remainder=StandardScaler())
