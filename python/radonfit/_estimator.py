"""What the regressor and the classifier share."""

from __future__ import annotations

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._polynomial import Polynomial
from ._tables import angles, as_floats, as_inputs

if TYPE_CHECKING:
    from ._native import _Inputs

Array = NDArray[np.float64]


class RadonEstimator(BaseEstimator):
    """Options, fitted attributes and evaluation. Subclasses say what the targets are."""

    # Only the types are checked here; the core checks the values.
    _TYPES: ClassVar[dict[str, tuple[Any, ...]]] = {
        "p": (Real,),
        "operator": (str, Callable),
        "length": (Real, str),
        "parity": (str,),
        "loss": (str,),
        "lam": (Real, str),
        "scale": (str,),
        "solver": (str,),
        "n_centers": (Integral, type(None)),
        "max_neurons": (Integral, str, type(None)),
        "max_nodes": (Real, type(None)),
        "tol": (Real, type(None)),
        "missing": (str,),
        "memory_limit": (Real, str, type(None)),
    }

    def _fit(self, data: dict[str, Any], target_shape: tuple[int, ...]) -> Self:
        options = self._options(data["inputs"])
        with np.errstate(all="ignore"):  # a symbol may overflow
            model = _native.fit(data, options, self._progress())
        self._adopt(model, target_shape)
        warn_of_shortfall(model)
        return self

    def _path(
        self, data: dict[str, Any], target_shape: tuple[int, ...], lams: Iterable[float] | None
    ) -> list[Self]:
        options = self._options(data["inputs"])
        wanted = None if lams is None else [float(lam) for lam in lams]
        with np.errstate(all="ignore"):
            models = _native.fit_path(data, options, wanted, self._progress())
        estimators = [clone(self) for _ in models]
        for estimator, model in zip(estimators, models, strict=True):
            estimator.set_params(**{name: model.parameters()[name] for name in ("lam", "scale")})
            estimator._adopt(model, target_shape)
            warn_of_shortfall(model)
        return estimators

    def outside(self, X: Any) -> NDArray[np.bool_]:
        """Return whether each row lies outside the training data.

        It does if a number is beyond its column's range, if a category is new, or, at p = 2, if
        the row is in a gap that is much wider than those between the training points.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.

        Returns
        -------
        ndarray of bool of shape (n_samples,)
        """
        return self._values(X, "outside") > 0

    def gradient(self, X: Any) -> Array:
        """Return the derivatives of the prediction by each column of X, in the columns' units.

        Those by a column of categories are NaN. A classifier's are those of its log-odds.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.

        Returns
        -------
        ndarray of shape (n_samples, [n_targets,] n_columns)
        """
        return self._evaluate(X, "gradient")

    def hessian(self, X: Any) -> Array:
        """Return the second derivatives, as :meth:`gradient` does the first.

        They are NaN at a training point where the kernel has none, as thin_plate does not.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.

        Returns
        -------
        ndarray of shape (n_samples, [n_targets,] n_columns, n_columns)
        """
        return self._evaluate(X, "hessian")

    def activation(self, t: ArrayLike) -> Array:
        """Return the activation of a model fitted at p = 1, such as ReLU.

        Parameters
        ----------
        t : array-like
            The arguments, such as ``x @ directions_.T - offsets_``.

        Returns
        -------
        ndarray of the shape of ``t``
        """
        check_is_fitted(self)
        arguments = np.asarray(t, dtype=np.float64)
        values = self._model.activate(arguments.ravel())
        if values is None:
            raise ValueError("only a model fitted at p = 1 has neurons with an activation")
        return values.reshape(arguments.shape)

    def formula(self) -> str:
        """Return a model fitted at p = 1 as text, in the names and units of the columns.

        Returns
        -------
        str
            The polynomial, and a line for each neuron, largest first. Numbers have six digits.
        """
        check_is_fitted(self)
        if (formula := self._model.formula()) is None:
            raise ValueError("only a model fitted at p = 1 has a formula")
        return formula

    def linear_layers(self) -> dict[str, Array]:
        """Return the weights of a model fitted at p = 1, in the shapes that torch.nn.Linear takes.

        f is ``output(activation(hidden(x))) + skip(x)`` for x with the columns ``features_``. The
        polynomial must be affine, so the operator's order is at most 2.

        Returns
        -------
        dict of ndarray
            Such a module's ``state_dict``. For K neurons, "hidden.weight" is (K, n_features),
            "hidden.bias" (K,), "output.weight" (n_targets, K), "output.bias" (n_targets,) and
            "skip.weight" (n_targets, n_features). ``skip`` has no bias.

        Examples
        --------
        >>> import numpy as np
        >>> from radonfit import RadonRegressor
        >>> X = np.linspace(-1, 1, 21)[:, None]
        >>> model = RadonRegressor(p=1, lam=0.01).fit(X, abs(X[:, 0]))
        >>> w = model.linear_layers()
        >>> hidden = model.activation(X @ w["hidden.weight"].T + w["hidden.bias"])
        >>> f = hidden @ w["output.weight"].T + w["output.bias"] + X @ w["skip.weight"].T
        >>> np.allclose(f[:, 0], model.predict(X))
        True
        """
        polynomial = self.polynomial_
        if not hasattr(self, "coef_") or polynomial.degree > 1:
            raise ValueError("only a model fitted at p = 1, with an order up to 2, has layers")
        bias = np.ravel(polynomial.intercept)
        return {
            "hidden.weight": self.directions_.copy(),
            "hidden.bias": -self.offsets_,
            "output.weight": self.coef_.reshape(len(self.offsets_), len(bias)).T.copy(),
            "output.bias": bias,
            "skip.weight": polynomial.slopes.reshape(len(bias), len(self.features_)),
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which :func:`load`, Rust and the command line read.

        Parameters
        ----------
        path : str or path-like
            The file is replaced atomically, so a save that fails leaves the old one.
        """
        self._fitted().save(path)

    def to_onnx(self, path: str | PathLike[str]) -> None:
        """Write the predictions as an ONNX file, with the scaling inside.

        It takes the matrix ``X`` of doubles or, if there are categories, a vector for each column.
        It gives the matrix ``prediction`` or, for a classifier, ``label`` and ``probabilities``.

        Parameters
        ----------
        path : str or path-like
        """
        self._fitted().to_onnx(path)

    @property
    def polynomial_(self) -> Polynomial:
        """The unpenalised part of the model, a :class:`Polynomial` in ``features_``."""
        check_is_fitted(self)
        return Polynomial(self._model, self._target_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from an earlier release lacks the parameters that were added since.
        super().__setstate__(type(self)().get_params() | state)

    def _fitted(self) -> _native.Model:
        check_is_fitted(self)
        return self._model

    def _progress(self) -> Callable[[str, float], None] | None:
        return _progress_printer() if self.verbose else None

    def _options(self, inputs: _Inputs) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in self._TYPES}
        for name, value in options.items():
            if not isinstance(value, self._TYPES[name]):
                kinds = " or ".join(kind.__name__ for kind in self._TYPES[name])
                raise TypeError(f"{name} is {value!r}, but it must be of type {kinds}")
        if self.max_nodes is not None:
            if not 1 <= self.max_nodes < 2**63:
                raise ValueError(
                    f"max_nodes is {self.max_nodes}, but it must be None or at least 1"
                )
            options["max_nodes"] = int(self.max_nodes)
        if self.n_centers is not None:
            options["n_centers"] = max(int(self.n_centers), 0)
        seed: Any = self.random_state
        if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**64):
            seed = check_random_state(seed).randint(2**31)
        options |= angles(self.periodic, self.sphere, inputs)
        options |= {"clamp": None, "class_weight": None, **self._own_options()}
        return {**options, "random_state": int(seed), "n_threads": self._threads()}

    def _take(self, model: _native.Model, y: Any = None) -> None:
        """Adopt a model that was fitted elsewhere, perhaps to targets of the kind of ``y``."""
        raise NotImplementedError

    def _own_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _threads(self) -> int | None:
        count: Any = self.n_threads
        if count is None or count == -1:
            return None
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"n_threads is {count!r}, but it must be None or at least 1")
        return int(count)

    def _adopt(self, model: _native.Model, target_shape: tuple[int, ...]) -> None:
        for name in (
            "feature_names_in_",
            "feature_importances_",
            "directions_",
            "offsets_",
            "coef_",
        ):
            if hasattr(self, name):
                delattr(self, name)
        self._model, self._target_shape = model, target_shape
        names, named = model.input_names()
        self.n_features_in_ = len(names)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.features_ = model.feature_names()

        report: dict[str, Any] = json.loads(model.report_json())
        if not target_shape or report["classes"]:
            for name in ("spread", "training_error", "validation_error"):
                report[name] = report[name][0] if report[name] else None
        self.report_ = report
        self.lam_: float = report["lam"]
        self.operator_: str = report["operator"]
        self.length_: float | None = report["length"]
        self.objective_: float = report["objective"]
        self.converged_: bool = report["converged"]
        self.gap_: float | None = report["gap"]
        self.certified_: bool = report["certified"]
        if report["importance"]:
            self.feature_importances_ = np.array([own["share"] for own in report["importance"]])
        if neurons := model.neurons():
            directions, self.offsets_, coefficients = neurons
            self.directions_ = directions.reshape(len(self.offsets_), len(self.features_))
            self.coef_ = coefficients.reshape(len(self.offsets_), *target_shape)

    def _evaluate(self, X: Any, quantity: str) -> Array:
        values, order = self._values(X, quantity), {"gradient": 1, "hessian": 2}.get(quantity, 0)
        return values.reshape(-1, *self._target_shape, *[self.n_features_in_] * order)

    def _values(self, X: Any, quantity: str, coverage: float | None = None) -> Array:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        inputs = as_inputs(X)
        # scikit-learn's checks of names and sizes cost more than a small prediction.
        plain = type(X) is np.ndarray and not hasattr(self, "feature_names_in_")
        if not (plain and X.shape[1] == self.n_features_in_):
            validate_data(self, X, reset=False, skip_check_array=True)
        values, incomplete, notes = self._model.evaluate(
            inputs, quantity, coverage, self._threads()
        )
        if incomplete:
            raise ValueError(
                f"Input X contains NaN or infinity in {incomplete} of its rows; fill them in, "
                'or fit with missing="impute"'
            )
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=4)
        return values


def per_row(given: Any, name: str, rows: int) -> Array | None:
    if given is None:
        return None
    if isinstance(given, Real):
        return np.full(rows, float(given))
    values = as_floats(given, name, ensure_2d=False)
    if values.ndim != 1:
        raise ValueError(f"{name} must be 1-D, but its shape is {values.shape}")
    return values


def warn_of_shortfall(model: _native.Model) -> None:
    if shortfall := model.shortfall():
        warnings.warn(shortfall, ConvergenceWarning, stacklevel=4)


def _progress_printer() -> Callable[[str, float], None]:
    """Print a line for each stage, and then one every few seconds."""
    last_stage, last_time = "", 0.0

    def show(stage: str, fraction: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() > last_time + 5:
            last_stage, last_time = stage, time.monotonic()
            print(f"radonfit: {stage}, {fraction:.0%}", file=sys.stderr)

    return show
