"""Estimators from model files."""

from __future__ import annotations

import json
from os import PathLike

from . import _native
from ._classifier import RadonClassifier
from ._regressor import RadonRegressor


def load(path: str | PathLike[str]) -> RadonRegressor | RadonClassifier:
    """Read a model file, as ``save`` and ``radonfit fit`` write. No code in it is run."""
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
