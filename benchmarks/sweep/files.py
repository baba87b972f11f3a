"""Files, grids, pictures, the Radon transform and start-up."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skimage.transform
from matplotlib.figure import Figure

import radonfit
import radonfit.radon

from ..large import ferreus
from .case import Case, Feature, draw, execute, frame
from .uses import fitted

ROWS, POINTS = (50, 50_000, 500_000), (50, 20_000, 200_000)


def read(ending: str, rows: int) -> Case:
    table, path = frame(*draw(rows, 8)).to_pandas(), f"table.{ending}"
    if ending == "csv":
        frame(*draw(rows, 8)).write_csv(path, float_precision=6)
    elif ending == "parquet":
        table.to_parquet(path)
    elif ending == "xlsx":
        table.to_excel(path, index=False)
    else:
        np.save(path, np.ascontiguousarray(table))
    peers: dict[str, Callable[[str], Any]] = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "xlsx": pd.read_excel,
        "npy": lambda path: pd.DataFrame(np.load(path)),
    }
    target = "9" if ending == "npy" else "y"
    return Case(rust=["read", path, target], peer=partial(peers[ending], path))


def from_frame(rows: int) -> Case:
    """A prediction whose work is the conversion, with a column of text and one of categories."""
    X, y = draw(rows, 4)
    labels = np.array(["north", "south", "east"])[np.arange(rows) % 3]
    table = frame(X).to_pandas().assign(side=labels, kind=pd.Categorical(labels[::-1]))
    model = radonfit.RadonRegressor(p=1, max_neurons=3).fit(table[:50], y[:50])
    return Case(
        python=partial(model.predict, table), peer=lambda: pd.get_dummies(table).to_numpy(float)
    )


def rewrite(rows: int) -> Case:
    """``radonfit predict`` with a model that costs little, against reading and writing alone."""
    fitted("p = 1").save("model.radon")
    frame(draw(rows, 4)[0]).write_csv("new.csv", float_precision=6)
    return Case(
        command=["predict", "model.radon", "new.csv", "-o", "out.csv"],
        peer=lambda: (
            pd.read_csv("new.csv").assign(prediction=np.pi).to_csv("peer.csv", index=False)
        ),
    )


@cache
def surface(points: int) -> radonfit.RadonRegressor:
    model = radonfit.RadonRegressor(operator="thin_plate", lam=0, scale="none")
    return model.fit(*draw(points, 2, 0.0))


def store(step: str, points: int) -> Case:
    """The peer pickles the points and coefficients, and like us waits for the disk."""
    model, arrays = surface(points), draw(points, 2)

    def dump() -> None:
        with open("peer.pickle", "wb") as file:
            pickle.dump(arrays, file)
            file.flush()
            os.fsync(file.fileno())

    model.save("model.radon")
    dump()
    calls: dict[str, Callable[[], Any]] = {
        "save": partial(model.save, "output"),
        "export": partial(model.to_onnx, "output"),
        "load": partial(radonfit.load, "model.radon"),
    }
    commands = {"export": ["export", "model.radon"], "load": ["inspect", "model.radon"]}
    return Case(
        python=calls[step],
        rust=[step, "model.radon", "output"],
        command=commands.get(step, []),
        peer=None if step == "load" else dump,
        # The file is read, checked and unpacked.
        traffic=5.0 * Path("model.radon").stat().st_size,
    )


def grid(ending: str, cells: int) -> Case:
    side, (X, y) = round(cells**0.5), draw(5000, 2, 0.0)
    surface(len(X)).save("model.radon")
    peer = ferreus(X, y, "thin_plate", 0.0)

    def fill() -> None:
        axes = np.meshgrid(*np.linspace(X.min(0), X.max(0), side).T)
        values = peer.evaluate(np.column_stack([axis.ravel() for axis in axes]))
        (np.save if ending == "npy" else np.savetxt)(f"peer.{ending}", values.reshape(side, side))

    size = f"--size={side},{side}" if ending == "npy" else f"--size={side}"
    return Case(command=["grid", "model.radon", size, "-o", f"grid.{ending}"], peer=fill)


def picture(rows: int) -> Case:
    X, y = draw(rows, 4, seed=1)
    fitted("p = 1").save("model.radon")
    frame(X, y).write_csv("table.csv")

    def scatter() -> None:
        figure = Figure(figsize=(4.2, 3.2), dpi=200)
        figure.subplots().scatter(y, fitted("p = 1").predict(X), s=4)
        figure.savefig("peer.png")

    command = ["plot", "model.radon", "table.csv", "--kind=observed", "-o", "plot.png"]
    return Case(command=command, peer=scatter)


def tomography(name: str, side: int) -> Case:
    image = np.random.default_rng(side).random((side, side))
    angles = np.linspace(0, 180, side, endpoint=False)
    ours, theirs = (getattr(own, name) for own in (radonfit.radon, skimage.transform))
    return Case(
        python=partial(ours, image, angles, circle=False),
        peer=partial(theirs, image, angles, circle=False),
    )


def start(programs: list[str], _: int) -> Case:
    python = partial(execute, sys.executable, "-c")
    return Case(python=partial(python, programs[0]), peer=partial(python, programs[1]))


def features() -> list[Feature]:
    cells, once = (100, 100_000, 1_000_000), (0, 1, 0)
    interpolators = [
        f"from {own} import RBFInterpolator" for own in ("radonfit", "scipy.interpolate")
    ]
    regressors = ["from radonfit import RadonRegressor", "import sklearn.kernel_ridge"]
    return [
        Feature("read: CSV", "pandas", ROWS, partial(read, "csv")),
        Feature("read: Parquet", "pandas", ROWS, partial(read, "parquet")),
        Feature("read: xlsx", "pandas", (50, 1000, 10_000), partial(read, "xlsx")),
        Feature("read: .npy", "NumPy, pandas", ROWS, partial(read, "npy")),
        Feature("value: a frame with text", "pandas.get_dummies", ROWS, from_frame),
        Feature("predict to CSV", "pandas", ROWS, rewrite),
        Feature("save", "pickle", POINTS, partial(store, "save")),
        Feature("export", "pickle", POINTS, partial(store, "export")),
        Feature("load", "", POINTS, partial(store, "load")),
        Feature("grid to .npy", "ferreus_rbf, NumPy", cells, partial(grid, "npy")),
        Feature("grid to .asc", "ferreus_rbf, NumPy", cells, partial(grid, "asc")),
        Feature("plot", "Matplotlib", (50, 5000, 50_000), picture),
        Feature("radon", "scikit-image", (16, 100, 316), partial(tomography, "radon")),
        Feature("iradon", "scikit-image", (16, 100, 316), partial(tomography, "iradon")),
        Feature("import RBFInterpolator", "SciPy", once, partial(start, interpolators)),
        Feature("import RadonRegressor", "KernelRidge", once, partial(start, regressors)),
    ]
