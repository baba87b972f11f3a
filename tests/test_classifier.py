"""RadonClassifier: calibration against known probabilities, labels and weights."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.utils import compute_sample_weight

from radonfit import RadonClassifier, load


def draw(n, classes, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 3))
    logits = np.c_[0 * X[:, 0], 3 * np.sin(3 * X[:, 0]) - 1, 4 * X[:, 1] * X[:, 0]][:, :classes]
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    return X, labels, softmax(logits, axis=1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_probabilities_are_near_the_true_ones(p, loss, classes, tmp_path):
    (X, y, _), (T, _, truth) = draw(500, classes, 0), draw(2000, classes, 1)
    model = RadonClassifier(p=p, loss=loss).fit(X, y)
    probabilities = model.predict_proba(T)
    excess = np.mean(np.sum(truth * np.log(truth / probabilities), axis=1))
    assert excess < (0.15 if loss == "hinge" else 0.08)
    expected = -np.mean(np.sum(truth * np.log(probabilities), axis=1))
    assert model.report_["validation_error"] == pytest.approx(expected, abs=0.08)
    model.save(tmp_path / "m.radon")
    loaded = load(tmp_path / "m.radon")
    assert_array_equal(loaded.predict_proba(T), probabilities)
    assert_array_equal(loaded.predict(T), probabilities.argmax(1))
    step = np.array([1e-7, 0, 0])
    slopes = (model.decision_function(T + step) - model.decision_function(T - step)) / 2e-7
    assert np.median(abs(model.gradient(T)[..., 0] - slopes)) < 1e-4


def test_labels_that_are_pure_noise_get_their_frequencies():
    X, T = np.random.default_rng(2).normal(size=(2, 300, 10))
    probabilities = RadonClassifier().fit(X, np.arange(300) % 4 == 0).predict_proba(T)[:, 1]
    assert abs(probabilities.mean() - 0.25) < 0.03 and probabilities.std() < 0.06


@pytest.mark.parametrize("weights", ["balanced", {"b": 5.0}])
def test_class_weights_are_sample_weights(weights, tmp_path):
    X, y, _ = draw(200, 3, 3)
    y = np.array(["b", "c", "a"])[y]
    model = RadonClassifier(class_weight=weights).fit(X, y)
    expected = RadonClassifier().fit(X, y, compute_sample_weight(weights, y))
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-5)
    model.save(tmp_path / "m.radon")
    assert load(tmp_path / "m.radon").class_weight == weights
    assert_array_equal(load(tmp_path / "m.radon").classes_, ["a", "b", "c"])


def test_missing_labels_and_unknown_ones_are_named():
    X, y, _ = draw(60, 2, 4)
    labels = pd.Series(np.where(y, "yes", "no"), dtype="string").mask(np.arange(60) == 7)
    with pytest.raises(ValueError, match="row 7"):
        RadonClassifier().fit(X, labels)
    assert RadonClassifier(missing="drop").fit(X, labels).report_["rows"] == 59
    with pytest.raises(ValueError, match="maybe"):
        RadonClassifier(missing="drop", class_weight={"maybe": 2}).fit(X, labels)
    with pytest.raises(ValueError, match="one class"):
        RadonClassifier().fit(X, np.ones(60))


def test_the_command_fits_the_same_classifier_and_keeps_labels_as_text(tmp_path):
    X, y, _ = draw(150, 3, 5)
    frame = pd.DataFrame(X.round(4), columns=list("abc")).assign(
        kind=np.array(["=A1", "low", "mid"])[y]
    )
    frame.to_csv(tmp_path / "t.csv", index=False)

    def radonfit(arguments):
        command = [sys.executable, "-m", "radonfit", *arguments.split()]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "validation log loss" in radonfit(
        "fit t.csv --target kind --class-weight low=2 -o m.radon"
    )
    model = RadonClassifier(class_weight={"low": 2}).fit(frame[list("abc")], frame["kind"])
    columns = json.loads(radonfit("predict m.radon t.csv --json"))
    assert columns["prediction"] == model.predict(frame[list("abc")]).tolist()
    assert_allclose(columns["probability_mid"], model.predict_proba(frame[list("abc")])[:, 2])
    assert ",=A1" not in radonfit("predict m.radon t.csv --outside")
