"""The examples in the docs run."""

import doctest
import re
import shutil
from pathlib import Path

import pytest

import radonfit._classifier
import radonfit._interpolator
import radonfit._regressor

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if EXAMPLE.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_fit_a_model(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(EXAMPLE.findall(page.read_text("utf-8"))), names)
    assert names["model"].converged_ if "model" in names else names["spline"].smoothing[0] > 0


@pytest.mark.parametrize(
    "module", [radonfit._regressor, radonfit._classifier, radonfit._interpolator]
)
def test_docstring_examples(module):
    results = doctest.testmod(module)
    assert results.attempted > 0 and results.failed == 0
