"""The manual and the docstrings: examples run, links resolve, and nothing public is left out.

Rust blocks are doctests of radonfit-io, and test_plot.py runs the scripts in examples/.
"""

import ast
import doctest
import importlib
import inspect
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sysconfig
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import onnx
import pandas as pd
import pytest
from matplotlib import pyplot

import radonfit
from radonfit import RadonClassifier, RadonRegressor

matplotlib.use("agg")

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "data/README.md"]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
# These would build radonfit or run these tests. scripts/check-install covers the ways to install.
SETUP = ("pip install ", "cargo ", "scripts/")
MODULES = [
    radonfit,
    *(
        importlib.import_module(module.name)
        for module in pkgutil.walk_packages(radonfit.__path__, "radonfit.")
    ),
]
PUBLIC = [radonfit, radonfit.radon, radonfit.plot, radonfit.dask]


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    """The language and the text of each block, and the line on which it opens."""
    text = page.read_text("utf-8")
    return [
        (block[2], textwrap.dedent(block[3]), text.count("\n", 0, block.start()) + 1)
        for block in BLOCK.finditer(text)
    ]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def quoted(page):
    """The words that a page of the manual sets as code."""
    spans = re.findall(r"`([^`]+)`", prose(ROOT / "docs" / page))
    return set(re.findall(r"\w+", " ".join(spans)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Works in a folder that has the data of a checkout."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    yield
    pyplot.close("all")


def check_file(path):
    """What a command wrote is of its kind, and the models in it have learned something."""
    match path.suffix:
        case "":
            assert len(models := list(path.iterdir())) > 1
            for model in models:
                check_file(model)
        case ".radon":
            report = radonfit.load(path).report_
            error = report["validation_error"] or report["training_error"]
            assert report["converged"] and error < 0.9 * report["spread"]
        case ".csv":
            # The target is the last column of each table.
            table = pd.read_csv(path)
            target = table.iloc[:, table.columns.get_loc("prediction") - 1]
            assert np.std(table["prediction"] - target) < 0.3 * np.std(target)
        case ".asc":
            cells = np.loadtxt(path, skiprows=6)
            assert 0 < np.mean(cells == -99999) < 1 and np.ptp(cells[cells != -99999]) > 0
        case ".png":
            assert pyplot.imread(path).std() > 0.05
        case ".svg":
            assert ElementTree.parse(path).findall(".//{*}path")
        case ".onnx":
            onnx.checker.check_model(path, full_check=True)
        case _:
            pytest.fail(f"say here how to check {path}")


def run_line(line):
    """Runs a line of a shell block, checks the file that it writes, and returns what it prints."""
    words = shlex.split(line, comments=True)
    if line.startswith(SETUP):
        assert "/" not in words[0] or os.access(ROOT / words[0], os.X_OK)
        return ""
    done = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    if "-o" in words:
        check_file(Path(words[words.index("-o") + 1]))
    else:
        assert len(done.stdout.splitlines()) > 1, line
    return done.stdout


def labels(report):
    """The first column of a report. The rest depends on the machine."""
    return [line.split("  ")[0] for line in report.splitlines()]


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=page_name)
def test_the_examples_of_a_page_hold(page, folder):
    names, printed = {}, ""
    for language, text, line in blocks(page):
        match language:
            case "python":
                tree = ast.increment_lineno(ast.parse(text), line)
                assert any(isinstance(node, ast.Assert) for node in tree.body), f"line {line}"
                exec(compile(tree, page, "exec"), names)
            case "sh":
                printed = "".join(map(run_line, text.splitlines()))
            case "text":
                assert labels(text) == labels(printed)
            case "rust":
                assert page.name in ("guide.md", "architecture.md"), "add the page to the doctests"
                assert "assert" in text
            case _:
                pytest.fail(f"nothing runs the block on line {line}")


def anchors(page):
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_resolve(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


def test_every_page_picture_and_script_is_linked():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links(ROOT / "README.md")}
    linked = {target for page in PAGES for target, _ in links(page)}
    assert {*ROOT.glob("docs/pictures/*"), *ROOT.glob("examples/*.py")} <= linked


def test_the_manual_lists_every_option_operator_and_command(command):
    options = RadonRegressor().get_params() | RadonClassifier().get_params()
    assert set(options) <= quoted("guide.md")
    operators = json.loads(command("operators", "--json").stdout)
    assert {entry["name"].split(":")[0] for entry in operators} <= quoted("choosing.md")
    commands = re.findall(r"^  ([a-z]+)  ", command("--help").stdout.decode(), re.MULTILINE)
    page = (ROOT / "docs/command-line.md").read_text("utf-8")
    assert "fit" in commands
    assert [name for name in commands if f"radonfit {name}" not in page] == ["help"]


def has_examples(module):
    return any(test.examples for test in doctest.DocTestFinder().find(module))


@pytest.mark.parametrize("module", [*filter(has_examples, MODULES)], ids=lambda own: own.__name__)
def test_the_examples_in_docstrings_hold(module, folder):
    assert doctest.testmod(module).failed == 0


def public_names():
    """Each public class and function, and the methods and properties that radonfit defines."""
    for module in PUBLIC:
        for name in set(module.__all__) - {"__version__"}:
            yield f"{module.__name__}.{name}", (value := getattr(module, name))
            for own, member in inspect.getmembers(value) if inspect.isclass(value) else []:
                home = getattr(getattr(member, "fget", member), "__module__", None) or ""
                if home.startswith("radonfit") and (own == "__call__" or own[0] != "_"):
                    yield f"{module.__name__}.{name}.{own}", member


NAMES = dict(sorted(public_names()))


def entries(value, section):
    """The names in a section of a docstring that is in NumPy's layout."""
    body = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(value), re.S | re.M)
    heads = re.findall(r"^[*\w][^:\n]*", body[1] if body else "", re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(heads)))


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_documented(name):
    value, last = NAMES[name], name.rpartition(".")[2]
    assert value.__doc__, "it has no docstring of its own"
    assert last == "__call__" or last in quoted("python.md")
    if isinstance(value, property):
        return
    parameters = set(inspect.signature(value).parameters) - {"self"}
    if last in ("Density", "Spikes"):
        assert entries(value, "Attributes") == parameters
    elif last != "Polynomial":  # users make none
        assert entries(value, "Parameters") == parameters


@pytest.mark.parametrize("estimator", [RadonRegressor, RadonClassifier])
def test_every_fitted_attribute_is_documented(estimator):
    X = pd.DataFrame({"x": np.arange(20.0)})
    model = estimator(p=1).fit(X, (X["x"] > 9).astype(int))
    fitted = {name for name in dir(model) if name.endswith("_") and name[0] != "_"}
    assert entries(estimator, "Attributes") == fitted
    assert fitted <= quoted("python.md")
