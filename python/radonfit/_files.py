"""Estimators from model files."""

from __future__ import annotations

import json
from os import PathLike

import numpy as np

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
    if classes := model.classes():
        labels, are_numbers = classes
        parse = json.loads if are_numbers else str
        if isinstance(class_weight, dict):
            class_weight = {parse(label): weight for label, weight in class_weight.items()}
        classifier = RadonClassifier(class_weight=class_weight, **parameters)
        classifier._adopt(model, () if len(labels) == 2 else (len(labels),))
        classifier.classes_ = np.array([parse(label) for label in labels])
        return classifier
    targets = len(json.loads(model.report_json())["targets"])
    regressor = RadonRegressor(clamp=clamp, **parameters)
    regressor._adopt(model, () if targets == 1 else (targets,))
    return regressor
