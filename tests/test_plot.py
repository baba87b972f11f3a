"""Pictures show the model's numbers, in the user's units and words."""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from radonfit import RadonClassifier, RadonRegressor, plot, radon

matplotlib.use("agg")
RNG = np.random.default_rng(0)
NAME = "<b>cost</b> & $x_$"
X = pd.DataFrame({NAME: 5e5 + 100 * RNG.random(90), "age": RNG.random(90)})
Y = pd.Series(np.abs(X[NAME] - 500_040) / 20 + X["age"] + 0.1 * RNG.normal(size=90), name="price")
KINDS = X.assign(kind=np.resize(["a", "b", "c"], 90))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_a_curve_and_its_radon_domain(p):
    model = RadonRegressor(p, operator="relu").fit(X[[NAME]], Y)
    ax = plot.fit(model, X[[NAME]], Y)
    x, y = ax.lines[0].get_data()
    assert_allclose(y, model.predict(pd.DataFrame({NAME: x})))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (NAME, "price")
    ax.figure.canvas.draw()
    domain = plot.radon(model)
    places, sizes = (
        domain.collections[-1].get_offsets() if p == 1 else domain.lines[0].get_xydata()
    ).T
    assert places[np.abs(sizes).argmax()] == pytest.approx(500_040, abs=6)


def test_a_map_with_its_contours_and_neurons():
    model = RadonRegressor(1).fit(X, Y)
    ax = plot.fit(model, X, Y)
    contours, lines = (np.array(own.get_segments()) for own in ax.collections[:2])
    heights = model.predict(pd.DataFrame(contours[:, 0], columns=X.columns))
    assert_allclose(2 * heights, np.round(2 * heights), atol=0.03)
    misses = np.abs(lines @ model.directions_.T - model.offsets_).max(1)
    assert len(lines) == len(model.offsets_) and misses.min(1).max() < 1e-6
    assert len(plot.radon(model).collections[0].get_offsets()) == len(radon.spikes(model).masses)


def test_the_summaries():
    model = RadonRegressor().fit(KINDS, Y)
    assert_allclose(
        plot.observed(model, KINDS, Y).collections[0].get_offsets(), np.c_[Y, model.predict(KINDS)]
    )
    assert plot.lam(model).lines[0].get_xdata()[0] == pytest.approx(model.lam_)
    widths = [bar.get_width() for bar in plot.importance(model).patches]
    assert_allclose(widths, 100 * np.sort(model.feature_importances_)[::-1])
    x, y = plot.dependence(model, KINDS, "age").lines[0].get_data()
    assert_allclose(y, [model.predict(KINDS.assign(age=own)).mean() for own in x])
    means = plot.dependence(model, KINDS, 2).collections[0].get_offsets()[:, 0]
    assert_allclose(means, [model.predict(KINDS.assign(kind=own)).mean() for own in "abc"])
    with pytest.raises(ValueError, match="1 or 2 columns"):
        plot.fit(model)
    classifier = RadonClassifier().fit(X, Y > 1.5)
    shares, probabilities = (
        plot.observed(classifier, X, Y > 1.5, output=False).collections[0].get_offsets().T
    )
    assert_allclose(shares, probabilities, atol=0.25)


def test_operators():
    t, values = plot.activation("tanh").lines[0].get_data()
    assert_allclose(values, np.tanh(t), atol=1e-12)
    r, values = plot.kernel("cubic", 1).lines[0].get_data()
    assert_allclose(values, r**3 / 12)


@pytest.mark.parametrize("inputs", [X[[NAME]], X, KINDS], ids=["curve", "map", "table"])
@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_the_command_writes_svg_whose_text_is_text_and_png(inputs, p, command, tmp_path):
    inputs.assign(price=Y).to_csv(tmp_path / "table", index=False)
    command("fit", "table", "--target", "price", "--p", p, "-o", "model")
    command("plot", "model", "table", "-o", "all.svg")
    texts = [own.text for own in ElementTree.parse(tmp_path / "all.svg").iterfind(".//{*}text")]
    assert NAME in texts and "observed price" in texts
    command("plot", "model", "--kind", "radon,kernel", "-o", "two.png")
    pixels = pyplot.imread(tmp_path / "two.png")
    assert pixels.shape == (640, 1680, 4) and pixels[..., :3].std() > 0.05
    assert (
        "needs a table"
        in command("plot", "model", "--kind=observed", "-o", "a.png", status=1).stderr
    )


@pytest.mark.parametrize(
    "script", sorted(Path(__file__).parent.parent.glob("examples/*.py")), ids=lambda own: own.stem
)
def test_the_gallery_runs(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert pyplot.imread(f"{script.stem}.png")[..., :3].std() > 0.05
