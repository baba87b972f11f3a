"""Pictures of a model on matplotlib axes. They are those of ``radonfit plot``.

Each function draws on ``ax``, or else on a new figure, and returns the axes. At most 5,000 rows
are drawn.

Examples
--------
>>> import numpy as np
>>> from radonfit import RadonRegressor, plot
>>> X = np.linspace(0, 3, 30)[:, None]
>>> y = np.sin(X[:, 0])
>>> ax = plot.fit(RadonRegressor(operator="cubic").fit(X, y), X, y)
>>> ax.get_title()
'p = 2, cubic'
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import validate_data

from . import _native
from ._classifier import classes_and_cells, label_name
from ._estimator import RadonEstimator
from ._tables import as_floats, as_inputs

try:
    from matplotlib import pyplot
    from matplotlib.cm import ScalarMappable
    from matplotlib.collections import LineCollection
    from matplotlib.colors import Normalize
except ImportError as error:
    raise ImportError('radonfit.plot needs matplotlib: pip install "radonfit[plot]"') from error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["activation", "dependence", "fit", "importance", "kernel", "lam", "observed", "radon"]

_MODEL = "#0072B2"


def fit(
    model: RadonEstimator,
    X: Any = None,
    y: Any = None,
    *,
    output: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model of one column as a curve with its 90% band, or one of two as a map.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Of 1 or 2 columns of numbers.
    X : array-like or data frame of shape (n_samples, n_columns), optional
    y : array-like of shape (n_samples, [n_targets]), optional
        The rows and their observed values, which are drawn as dots.
    output : str, int or label, optional
        A target's name or position, or a class. By default the first target, or the last class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _draw(_panel(model, "fit", output, X, y), ax)


def observed(
    model: RadonEstimator, X: Any, y: Any, *, output: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw predicted against observed values; for a class, its calibration.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
    X : array-like or data frame of shape (n_samples, n_columns)
    y : array-like of shape (n_samples, [n_targets])
        The observed values or labels.
    output : str, int or label, optional
        A target's name or position, or a class. By default the first target, or the last class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _draw(_panel(model, "observed", output, X, y), ax)


def lam(model: RadonEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw the validation curve that chose lam.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Fitted with ``lam="auto"``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _draw(_panel(model, "lam"), ax)


def importance(model: RadonEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw the importance of the 15 columns that matter most.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        One that has ``feature_importances_``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _draw(_panel(model, "importance"), ax)


def dependence(
    model: RadonEstimator, X: Any, column: str | int, *, output: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean prediction of the rows as one column is set to each of its values.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
    X : array-like or data frame of shape (n_samples, n_columns)
        The mean is over 200 of its rows.
    column : str or int
        Its name or position. It may hold numbers or categories.
    output : str, int or label, optional
        A target's name or position, or a class. By default the first target, or the last class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    name = column if isinstance(column, str) else model._fitted().input_names()[0][column]
    return _draw(_panel(model, "dependence", output, X, column=name), ax)


def radon(model: RadonEstimator, *, output: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the model in the Radon domain: a density for p > 1, and spikes at p = 1.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Its operator must not be a classical kernel.
    output : str, int or label, optional
        A target's name or position, or a class. By default the first target, or the last class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _draw(_panel(model, "radon", output), ax)


def activation(
    operator: str | Callable[[float], float], parity: str = "auto", *, ax: Axes | None = None
) -> Axes:
    """Draw an operator's activation, at length 1.

    Parameters
    ----------
    operator : str or callable
        A name or a symbol, as :class:`RadonRegressor` takes, but not "auto".
    parity : {"auto", "even", "odd"}, default="auto"
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    with np.errstate(all="ignore"):
        return _draw(_native.operator_panel(operator, parity, None), ax)


def kernel(
    operator: str | Callable[[float], float], dim: int = 2, *, ax: Axes | None = None
) -> Axes:
    """Draw an operator's kernel, at length 1.

    Parameters
    ----------
    operator : str or callable
        A name or a symbol, as :class:`RadonRegressor` takes, but not "auto".
    dim : int, default=2
        The number of features, on which the kernel depends.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    with np.errstate(all="ignore"):
        return _draw(_native.operator_panel(operator, "auto", dim), ax)


def _panel(
    model: RadonEstimator,
    kind: str,
    output: Any = None,
    X: Any = None,
    y: Any = None,
    column: str = "",
) -> str:
    native, inputs = model._fitted(), None if X is None else as_inputs(X)
    if X is not None:
        validate_data(model, X, reset=False, skip_check_array=True)
    observed: list[Any] = []
    if y is not None and is_classifier(model):
        observed = [classes_and_cells(np.ravel(y))[1]]
    elif y is not None:
        observed = list(np.atleast_2d(as_floats(y, "y", ensure_2d=False).T))
    if isinstance(output, int) and not is_classifier(model):
        output = model.report_["targets"][output]
    name = None if output is None else label_name(output)
    return _native.model_panel(native, kind, name, inputs, observed, column)


def _draw(description: str, ax: Axes | None) -> Axes:
    panel = json.loads(description)
    ax = ax or pyplot.subplots(layout="constrained")[1]
    # Users' text stays text: a dollar sign starts no formula.
    plain: dict[str, Any] = {"parse_math": False}
    scale: dict[str, Any] = {}
    if colors := panel["colors"]:
        scale = {"cmap": "RdBu_r" if colors["signed"] else "viridis"}
        scale["norm"] = Normalize(*colors["range"])
        ax.figure.colorbar(ScalarMappable(**scale), ax=ax).set_label(colors["label"], **plain)
    for height, layer in enumerate(panel["layers"]):
        _draw_layer(ax, layer, panel["x"]["range"] + panel["y"]["range"], scale, height / 10)
    for name, axis in [("x", ax.xaxis), ("y", ax.yaxis)]:
        own = panel[name]
        ax.set(**{f"{name}scale": "log" if own["log"] else "linear", f"{name}lim": own["range"]})
        axis.set_label_text(own["label"], **plain)
        if own["names"]:
            axis.set_ticks(range(len(own["names"])), own["names"], **plain)
    ax.set_title(panel["title"], **plain)
    if any(layer.get("label") for layer in panel["layers"]):
        ax.legend(loc="upper right" if colors else "best")
    return ax


def _draw_layer(ax: Axes, layer: dict[str, Any], extent: Any, scale: Any, height: float) -> None:
    points, values = (np.array(layer.get(name, []), dtype=float) for name in ("points", "values"))
    style = {"color": layer.get("color", _MODEL), "label": layer.get("label"), "zorder": height}
    match layer["kind"]:
        case "line":
            ax.plot(*points.reshape(-1, 2).T, **style)
        case "band":
            ax.fill_between(*points.T, alpha=0.2, linewidth=0, **style)
        case "dots":
            look: dict[str, Any] = {"alpha": 0.7, "linewidth": 0}
            if len(values):
                look = {"c": values, "color": None, "edgecolor": "black", "linewidth": 0.4, **scale}
            x, y = points.reshape(-1, 2).T
            ax.scatter(x, y, s=4 * np.square(layer["radii"]), **style | look)
        case "segments":
            ax.add_collection(LineCollection(layer["ends"], linewidths=layer["widths"], **style))
        case "image":
            cells = values.reshape(-1, layer["width"])
            ax.imshow(cells, origin="lower", extent=extent, aspect="auto", zorder=height, **scale)
        case "bars":
            ax.barh(range(len(values)), values, height=0.7, **style)
