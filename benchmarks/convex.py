"""p = 1 against scnn, which solves the same problem over a sample of activation patterns.

It needs PyTorch, so it is not among the default suites: ``pip install pyscnn`` first.
"""

from __future__ import annotations

import warnings
from functools import partial

import numpy as np

from radonfit import RadonRegressor

from .measure import heading, race, row
from .network import standardised

LAM = 2.0


def run() -> None:
    from scnn.optimize import optimize
    from scnn.regularizers import NeuronGL1

    warnings.simplefilter("ignore")
    heading("Networks against scnn", "table", "objective", "seconds", "scnn's", "its seconds")
    for name in ["auto_mpg", "concrete", "diamonds"]:
        X, y = standardised(name)
        affine = np.c_[X, np.ones(len(X))]
        # scnn has no skip connection, so ours is subtracted. Its loss is half the mean square.
        ours = RadonRegressor(p=1, lam=LAM, scale="none")
        rest = y - ours.fit(X, y).polynomial_(X)
        penalty = NeuronGL1(LAM / 2 / len(X))
        theirs = partial(optimize, "relu", 500, X, rest, regularizer=penalty, bias=True)
        (seconds, _), (their_seconds, (model, _)) = race(partial(ours.fit, X, y), theirs, repeats=1)
        inner, _, outer, *_ = model.parameters
        residuals = rest - model(X).ravel()
        residuals -= affine @ np.linalg.lstsq(affine, residuals)[0]
        cost = np.abs(outer).ravel() @ np.linalg.norm(inner, axis=1)
        objective = residuals @ residuals + LAM * cost
        row(
            name,
            f"{ours.objective_:.2f}",
            f"{seconds:.2f}",
            f"{objective:.2f}",
            f"{their_seconds:.1f}",
        )


if __name__ == "__main__":
    run()
