"""Estimators from model files."""

from __future__ import annotations

import json
from os import PathLike

from . import _native
from ._classifier import RadonClassifier
from ._regressor import RadonRegressor


def load(path: str | PathLike[str]) -> RadonRegressor | RadonClassifier:
    """Read a model file, as ``save`` and ``radonfit fit`` write. No code in it is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    RadonRegressor or RadonClassifier
        Fitted, and with the parameters of its fit. The file does not hold a symbol's function, so
        set ``operator`` to it before fitting such a model again.

    Raises
    ------
    OSError
        If the file cannot be read.
    ValueError
        If it is damaged, or from a newer release.

    Examples
    --------
    >>> import tempfile
    >>> from radonfit import RadonRegressor, load
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     RadonRegressor(operator="linear", lam=0).fit([[0], [1]], [0, 2]).save(f"{folder}/m")
    ...     model = load(f"{folder}/m")
    >>> model.operator, model.predict([[0.25]]).round(6)
    ('linear', array([0.5]))
    """
    model = _native.Model.load(path)
    parameters = model.parameters()
    clamp, class_weight = parameters.pop("clamp"), parameters.pop("class_weight")
    parameters["periodic"] = dict(parameters["periodic"]) or None
    parameters["sphere"] = parameters["sphere"] or None
    estimator: RadonRegressor | RadonClassifier = RadonRegressor(clamp=clamp, **parameters)
    if classes := model.classes():
        if isinstance(class_weight, dict) and classes[1]:
            class_weight = {json.loads(label): weight for label, weight in class_weight.items()}
        estimator = RadonClassifier(class_weight=class_weight, **parameters)
    estimator._take(model)
    return estimator
