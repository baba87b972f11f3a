"""The scikit-learn estimator."""

from __future__ import annotations

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._polynomial import Polynomial
from ._tables import as_floats, as_inputs, target_names

Array = NDArray[np.float64]


class RadonRegressor(RegressorMixin, BaseEstimator):
    """The function that minimises ``sum(w * loss(y, f(x))) + lam * ||L_R f||_p**p``.

    Columns of numbers and of categories are encoded and scaled inside the model.

    Parameters
    ----------
    p : float from 1 to 2, default=2
        2 gives a kernel model, 1 a network of its own width, and the rest a continuum of ridges.
    operator : str or callable, default="auto"
        A name from ``radonfit operators``, such as "thin_plate", "relu", "tanh" or "matern:1.5";
        or a symbol, as a function of one positive frequency. "auto" is a spline chosen by
        validation at p = 2, and "relu" below.
    length : float or "auto", default="auto"
        The operator's length scale, if it has one, in the units of the scaled inputs.
    parity : {"auto", "even", "odd"}, default="auto"
        Which of the operator's two activations is used. "auto" is the one that its name suggests.
    lam : float or str, default="auto"
        The weight of the penalty; 0 interpolates. "auto" is chosen by validation. "noise:SIGMA"
        fits as closely as that noise allows, and "seminorm:BOUND" bounds ``||L_R f||_p``.
    loss : str, default="squared"
        "squared", "huber", "huber:DELTA", "absolute", "quantile:TAU",
        "epsilon_insensitive:EPSILON", "logistic", "hinge" or "poisson". Under "logistic" the
        model predicts a probability, and under "poisson" a mean count.
    scale : {"auto", "standard", "none"}, default="auto"
        Whether columns of numbers are divided by their standard deviations. "auto" does so,
        unless validation finds that two or three columns are coordinates in one unit.
    solver : {"auto", "direct", "iterative"}, default="auto"
        The solver at p = 2. "auto" takes the faster one that fits in memory.
    max_neurons : int or "auto", optional
        At p = 1, prunes the network to at most this many neurons. "auto" takes the fewest whose
        validation error is within a standard error of the least.
    max_nodes : int, optional
        At p = 1, the nodes that branch and bound may visit to prove the gap, such as 10**7.
        ReLU needs none in one dimension, or in two with up to 50,000 points.
    tol : float, optional
        The largest relative residual, duality gap or sampling error that counts as converged.
    missing : {"error", "drop", "impute"}, default="error"
        What to do about missing and infinite values in the training data.
    random_state : int, RandomState or None, default=0
        The seed of validation samples, of directions, and of the search for neurons.
    n_threads : int, optional
        The most threads to use. By default ``OMP_NUM_THREADS``, or else all cores.
    memory_limit : int or str, optional
        Bytes, or a size such as "2GB". By default, what the machine has available.
    verbose : bool, default=False
        Whether to print progress to standard error.

    Attributes
    ----------
    lam_ : float
    operator_ : str
    length_ : float or None
    objective_ : float
    converged_ : bool
        If false, ``fit`` has raised ``ConvergenceWarning``.
    gap_ : float or None
        The duality gap relative to the objective, unless the problem is one linear system.
    certified_ : bool
        Whether ``gap_`` is proven and within the tolerance.
    report_ : dict
        What the fit chose, how well it did, and what it did to the data.
    features_ : list of str
        Each column of numbers that is used, and "column=category" for each indicator.
    polynomial_ : Polynomial
        The unpenalised part of the model, as a function of ``features_``.
    directions_, offsets_, coef_ : ndarrays of shapes (K, len(features_)), (K,), (K, [n_targets])
        At p = 1 only: f is ``polynomial_(x) + activation(x @ directions_.T - offsets_) @ coef_``.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import RadonRegressor
    >>> X = np.linspace(0, 3, 30)[:, None]
    >>> model = RadonRegressor().fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.0]]).round(3), model.gradient([[1.0]]).round(3)
    (array([0.841]), array([[0.54]]))
    """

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
        "max_neurons": (Integral, str, type(None)),
        "max_nodes": (Real, type(None)),
        "tol": (Real, type(None)),
        "missing": (str,),
        "memory_limit": (Real, str, type(None)),
    }

    def __init__(
        self,
        p: float = 2.0,
        *,
        operator: str | Callable[[float], float] = "auto",
        length: float | str = "auto",
        parity: str = "auto",
        lam: float | str = "auto",
        loss: str = "squared",
        scale: str = "auto",
        solver: str = "auto",
        max_neurons: int | str | None = None,
        max_nodes: int | None = None,
        tol: float | None = None,
        missing: str = "error",
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
        memory_limit: float | str | None = None,
        verbose: bool = False,
    ) -> None:
        self.p = p
        self.operator = operator
        self.length = length
        self.parity = parity
        self.lam = lam
        self.loss = loss
        self.scale = scale
        self.solver = solver
        self.max_neurons = max_neurons
        self.max_nodes = max_nodes
        self.tol = tol
        self.missing = missing
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. If that fails or is interrupted, an earlier fit is kept.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Several targets need p = 2 or 1, the squared loss and no bounds. At p = 1 they share
            their neurons.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k means k copies of the row.
        lower, upper : float or array-like of shape (n_samples,), optional
            Bounds on the prediction at each row of X. NaN is no bound.
        """
        options = self._options()
        data, target_shape = self._data(X, y, sample_weight, lower, upper)
        with np.errstate(all="ignore"):  # a symbol may overflow
            model = _native.fit(data, options, self._progress())
        self._adopt(model, target_shape)
        _warn_of_shortfall(model)
        return self

    def path(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        lams: Iterable[float] | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
    ) -> list[Self]:
        """Return a fitted copy of this estimator for each lam, from the largest down.

        Each fit starts from the one before. By default the path runs from the polynomial to well
        below the lam that validation would choose. The other arguments are those of ``fit``.
        """
        options, wanted = self._options(), None if lams is None else [float(lam) for lam in lams]
        data, target_shape = self._data(X, y, sample_weight, lower, upper)
        with np.errstate(all="ignore"):
            models = _native.fit_path(data, options, wanted, self._progress())
        estimators = [clone(self) for _ in models]
        for estimator, model in zip(estimators, models, strict=True):
            estimator.set_params(**{name: model.parameters()[name] for name in ("lam", "scale")})
            estimator._adopt(model, target_shape)
            _warn_of_shortfall(model)
        return estimators

    def predict(self, X: Any, *, raw: bool = False) -> Array:
        """Return the values, of shape (n_samples,) or (n_samples, n_targets).

        With ``raw``, return f itself: the log-odds under the logistic loss, and the logarithm of
        the mean under the Poisson loss.
        """
        return self._evaluate(X, "raw" if raw else "value")

    def gradient(self, X: Any) -> Array:
        """Return the derivatives by each column of X: (n_samples, [n_targets,] n_columns).

        Those by a column of categories are NaN.
        """
        return self._evaluate(X, "gradient")

    def hessian(self, X: Any) -> Array:
        """Return the second derivatives: (n_samples, [n_targets,] n_columns, n_columns).

        They are NaN at a training point where the kernel has none, as thin_plate does not.
        """
        return self._evaluate(X, "hessian")

    def activation(self, t: ArrayLike) -> Array:
        """Return the activation of a model fitted at p = 1, such as ReLU, at each of ``t``."""
        check_is_fitted(self)
        arguments = np.asarray(t, dtype=np.float64)
        values = self._model.activate(arguments.ravel())
        if values is None:
            raise ValueError("only a model fitted at p = 1 has neurons with an activation")
        return values.reshape(arguments.shape)

    def formula(self) -> str:
        """Return a model fitted at p = 1 as text, in the names and units of the columns."""
        check_is_fitted(self)
        if (formula := self._model.formula()) is None:
            raise ValueError("only a model fitted at p = 1 has a formula")
        return formula

    def linear_layers(self) -> dict[str, Array]:
        """Return the weights of a model fitted at p = 1, in the shapes that torch.nn.Linear takes.

        f is ``output(activation(hidden(x))) + skip(x)`` for x with the columns ``features_``. The
        keys are those of such a module's ``state_dict``; ``skip`` has no bias.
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
        """Write the model file, which :func:`load`, Rust and the command line read."""
        check_is_fitted(self)
        self._model.save(path)

    @property
    def polynomial_(self) -> Polynomial:
        """The unpenalised part of the model."""
        check_is_fitted(self)
        return Polynomial(self._model, self._target_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._takes_many_targets()
        tags.target_tags.positive_only = self.loss == "poisson"
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _takes_many_targets(self) -> bool:
        return self.p in (1, 2) and self.loss == "squared"

    def _data(
        self, X: Any, y: ArrayLike, weights: Any, lower: Any, upper: Any
    ) -> tuple[dict[str, Any], tuple[int, ...]]:
        """The data as the native module takes them, and the shape of one row's targets."""
        inputs = as_inputs(X)
        if y is None:
            raise ValueError("RadonRegressor requires y to be passed, but the target y is None")
        values = as_floats(y, "y", ensure_2d=False)
        if not self._takes_many_targets() and values.shape[1:] == (1,):
            values = column_or_1d(values, warn=True)
        columns = values.reshape(len(values), -1).T
        data = {
            "inputs": inputs,
            "targets": list(zip(target_names(y, len(columns)), columns, strict=True)),
            "weights": _per_row(weights, "sample_weight", len(values)),
            "lower": _per_row(lower, "lower", len(values)),
            "upper": _per_row(upper, "upper", len(values)),
        }
        return data, values.shape[1:]

    def _progress(self) -> Callable[[str, float], None] | None:
        return _progress_printer() if self.verbose else None

    def _options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in self._TYPES}
        for name, value in options.items():
            if not isinstance(value, self._TYPES[name]):
                kinds = " or ".join(kind.__name__ for kind in self._TYPES[name])
                raise TypeError(f"{name} is {value!r}, but it must be of type {kinds}")
        if self.max_nodes is not None:
            if not 1 <= self.max_nodes < 2**63:
                raise ValueError(f"max_nodes is {self.max_nodes}, but it must be None or at least 1")
            options["max_nodes"] = int(self.max_nodes)
        seed: Any = self.random_state
        if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**64):
            seed = check_random_state(seed).randint(2**31)
        return {**options, "random_state": int(seed), "n_threads": self._threads()}

    def _threads(self) -> int | None:
        count: Any = self.n_threads
        if count is None or count == -1:
            return None
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"n_threads is {count!r}, but it must be None or at least 1")
        return int(count)

    def _adopt(self, model: _native.Model, target_shape: tuple[int, ...]) -> None:
        for name in ("feature_names_in_", "directions_", "offsets_", "coef_"):
            if hasattr(self, name):
                delattr(self, name)
        self._model, self._target_shape = model, target_shape
        names, named = model.input_names()
        self.n_features_in_ = len(names)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.features_ = model.feature_names()

        report: dict[str, Any] = json.loads(model.report_json())
        if not target_shape:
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
        if neurons := model.neurons():
            directions, self.offsets_, coefficients = neurons
            self.directions_ = directions.reshape(len(self.offsets_), len(self.features_))
            self.coef_ = coefficients.reshape(len(self.offsets_), *target_shape)

    def _evaluate(self, X: Any, quantity: str) -> Array:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        inputs = as_inputs(X)
        # scikit-learn's checks of names and sizes cost more than a small prediction.
        plain = type(X) is np.ndarray and not hasattr(self, "feature_names_in_")
        if not (plain and X.shape[1] == self.n_features_in_):
            validate_data(self, X, reset=False, skip_check_array=True)
        values, incomplete, notes = self._model.evaluate(inputs, quantity, self._threads())
        if incomplete:
            raise ValueError(
                f"Input X contains NaN or infinity in {incomplete} of its rows; fill them in, "
                'or fit with missing="impute"'
            )
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        order = {"gradient": 1, "hessian": 2}.get(quantity, 0)
        return values.reshape(-1, *self._target_shape, *[self.n_features_in_] * order)


def load(path: str | PathLike[str]) -> RadonRegressor:
    """Read a model file, as ``save`` and ``radonfit fit`` write. No code in it is run."""
    model = _native.Model.load(path)
    targets = len(json.loads(model.report_json())["targets"])
    estimator = RadonRegressor(**model.parameters())
    estimator._adopt(model, () if targets == 1 else (targets,))
    return estimator


def _per_row(given: Any, name: str, rows: int) -> Array | None:
    if given is None:
        return None
    if isinstance(given, Real):
        return np.full(rows, float(given))
    values = as_floats(given, name, ensure_2d=False)
    if values.ndim != 1:
        raise ValueError(f"{name} must be 1-D, but its shape is {values.shape}")
    return values


def _warn_of_shortfall(model: _native.Model) -> None:
    if shortfall := model.shortfall():
        warnings.warn(shortfall, ConvergenceWarning, stacklevel=3)


def _progress_printer() -> Callable[[str, float], None]:
    """Print a line for each stage, and then one every few seconds."""
    last_stage, last_time = "", 0.0

    def show(stage: str, fraction: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() > last_time + 5:
            last_stage, last_time = stage, time.monotonic()
            print(f"radonfit: {stage}, {fraction:.0%}", file=sys.stderr)

    return show
