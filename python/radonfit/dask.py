"""Fits and predictions on Dask arrays and data frames. Dask schedules the work, and retries it."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import count
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from . import _native
from ._classifier import RadonClassifier
from ._estimator import warn_of_shortfall
from ._regressor import RadonRegressor

try:
    import dask.array
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError('radonfit.dask needs Dask: pip install "radonfit[dask]"') from error

__all__ = ["fit", "predict"]

Estimator = TypeVar("Estimator", RadonRegressor, RadonClassifier)
# The results that one task adds up.
_FAN_IN = 4


def fit(model: Estimator, X: Any, y: Any, sample_weight: Any = None) -> Estimator:
    """Fit an estimator at p = 2 on centers.

    The data are computed once for each pass, so ``persist`` them if they are costly and fit in the
    cluster's memory.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Its options must suit ``solver="centers"``. A task uses one thread unless it has
        ``n_threads``.
    X : Dask array or data frame of shape (n_samples, n_columns)
    y, sample_weight : Dask array, series or data frame
        With the rows of X, in the same partitions unless all are arrays of known sizes.

    Returns
    -------
    RadonRegressor or RadonClassifier
        ``model`` itself, fitted.

    Examples
    --------
    >>> import dask.array as da
    >>> import radonfit
    >>> x = da.linspace(0, 3, 1000, chunks=250)
    >>> model = radonfit.dask.fit(radonfit.RadonRegressor(n_centers=50), x[:, None], da.sin(x))
    >>> radonfit.dask.predict(model, x[:, None]).max().compute().round(3).item()
    1.0
    """
    template = clone(model)
    parts = _partitions(X, y, sample_weight)
    options = template._options(_columns_of(X))
    # The workers that draw the sample need no operator, which may be a function.
    light = options | {"operator": "auto", "solver": "centers"}
    progress = template._progress()

    def add_up(stage: str, task: Callable[..., Any], merge: Callable[..., Any], common: Any) -> Any:
        if progress:
            progress(stage, 0.0)
        shared = delayed((template, common), traverse=False)
        results = [delayed(_on_part)(task, shared, *own) for own in zip(count(), parts)]
        while True:
            groups = range(0, len(results), _FAN_IN)
            results = [delayed(_merged)(merge, results[at : at + _FAN_IN]) for at in groups]
            if len(results) == 1:
                return results[0].compute()

    survey = add_up("drawing a sample", _survey, _native.merge_surveys, light)
    fitting = _native.Fitting(survey, options | {"solver": _solver(options)}, progress)
    while step := fitting.next_pass():
        fitting.absorb(add_up(step[0], _sums, _native.merge_sums, step[1]), progress)
    fitted = fitting.finish()
    model._take(fitted, y)
    warn_of_shortfall(fitted)
    return model


def predict(
    model: RadonRegressor | RadonClassifier, X: Any, method: str = "predict", **arguments: Any
) -> Any:
    """Return a fitted model's predictions as a lazy Dask array.

    Parameters
    ----------
    model : RadonRegressor or RadonClassifier
        Of any p, and however it was fitted.
    X : Dask array or data frame of shape (n_samples, n_columns)
    method : str, default="predict"
        Or "predict_proba", "decision_function", "predict_interval", "gradient", "hessian" or
        "outside".
    **arguments
        They go to the method, as ``coverage`` does. ``return_std`` is refused.

    Returns
    -------
    Dask array
        Of the shape that the method gives, with the partitions of X.
    """
    if arguments.get("return_std"):
        raise ValueError('a Dask array holds one result; use the method "predict_interval"')
    empty = _result_for_no_rows(model, method)
    worker = copy(model).set_params(n_threads=model.n_threads or 1)
    shared = delayed((worker, method, arguments, empty), traverse=False)
    parts = [rows for rows, _, _ in _partitions(X)]
    sizes = X.chunks[0] if isinstance(X, dask.array.Array) else [np.nan] * len(parts)
    blocks = [
        dask.array.from_delayed(
            delayed(_predict)(shared, part), (size, *empty.shape[1:]), meta=empty
        )
        for part, size in zip(parts, sizes, strict=True)
    ]
    return dask.array.concatenate(blocks, allow_unknown_chunksizes=True)


def _columns_of(X: Any) -> Any:
    """Inputs with the columns of X and no rows."""
    names = list(getattr(X, "columns", []))
    if names and all(isinstance(name, str) for name in names):
        return [None] * len(names), names
    return np.empty((0, len(names) or X.shape[-1]))


def _result_for_no_rows(model: Any, method: str) -> Any:
    model._fitted()
    targets, columns = model._target_shape, (model.n_features_in_,)
    classes = getattr(model, "classes_", np.empty(0))
    results = {
        "predict": (targets, float) if len(classes) == 0 else ((), classes.dtype),
        "predict_proba": (classes.shape, float),
        "decision_function": (targets, float),
        "predict_interval": ((*targets, 2), float),
        "gradient": (targets + columns, float),
        "hessian": (targets + 2 * columns, float),
        "outside": ((), bool),
    }
    if method not in results or not hasattr(model, method):
        known = [name for name in results if hasattr(model, name)]
        raise ValueError(f"method is {method!r}, but it must be one of {known}")
    shape, dtype = results[method]
    return np.empty((0, *shape), dtype)


def _solver(options: dict[str, Any]) -> str:
    return "centers" if options["solver"] == "auto" else str(options["solver"])


def _partitions(X: Any, *others: Any) -> list[tuple[Any, ...]]:
    """For each partition of X, that and those of the targets and the weights, all delayed."""

    def pieces(collection: Any) -> list[Any]:
        if not isinstance(collection, dask.array.Array):
            if not hasattr(collection, "to_delayed"):
                kind = type(collection).__name__
                raise TypeError(f"give Dask collections, not a {kind}; or use the model's methods")
            return list(collection.to_delayed())
        chunks: dict[int, Any] = dict.fromkeys(range(1, collection.ndim), -1)
        if isinstance(X, dask.array.Array) and collection.shape[0] == X.shape[0]:
            chunks[0] = X.chunks[0]
        return list(collection.rechunk(chunks).to_delayed().ravel())

    rows = pieces(X)
    columns = [[None] * len(rows) if own is None else pieces(own) for own in (*others, None, None)]
    if any(len(own) != len(rows) for own in columns):
        raise ValueError("X, y and sample_weight must have the same rows, in the same partitions")
    return list(zip(rows, *columns[:2], strict=True))


def _on_part(task: Callable[..., bytes], shared: Any, index: int, part: Any) -> bytes | None:
    (model, common), (X, y, weights) = shared, part
    if len(X) == len(y) == 0:
        return None
    try:
        return task(model, model._data(X, y, weights)[0], common, index)
    except ValueError as error:
        raise ValueError(f"in partition {index}: {error}") from None


def _survey(model: Any, data: dict[str, Any], options: dict[str, Any], index: int) -> bytes:
    return _native.survey(data, options, f"partition {index}")


def _sums(model: Any, data: dict[str, Any], step: bytes, index: int) -> bytes:
    # Dask runs a task on each of its threads.
    return _native.sums(data, step, model._threads() or 1)


def _merged(
    merge: Callable[[list[bytes]], bytes | None], parts: list[bytes | None]
) -> bytes | None:
    return merge([part for part in parts if part is not None])


def _predict(shared: Any, X: Any) -> Any:
    model, method, arguments, empty = shared
    return getattr(model, method)(X, **arguments) if len(X) else empty
