"""The scikit-learn regressor."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, column_or_1d

from . import _native
from ._estimator import Array, RadonEstimator, per_row
from ._tables import as_floats, as_inputs, target_names


class RadonRegressor(RegressorMixin, RadonEstimator):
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
    scale : {"auto", "standard", "none", "learned", "warped"}, default="auto"
        Columns of numbers are divided by their standard deviations, or by nothing, or each column
        gets a scale, or also a warp, that is learned from the data. At p = 2 with automatic lam,
        "auto" is chosen by validation; otherwise it is "standard".
    periodic : dict, optional
        Columns that repeat, by name or position, with their periods: ``{"hour": 24}``.
    sphere : pair of str or int, or a list of such pairs, optional
        The columns that hold a longitude and a latitude, in degrees.
    solver : {"auto", "direct", "iterative", "centers"}, default="auto"
        The solver at p = 2. "auto" takes the faster exact one that fits in memory. Where none does,
        or above 100,000 points with more than 3 features, it approximates on centers.
    n_centers : int, optional
        The number of centers, which implies that solver. By default 2,000.
    max_neurons : int or "auto", optional
        At p = 1, prunes the network to at most this many neurons. "auto" takes the fewest whose
        validation error is within a standard error of the least.
    max_nodes : int, optional
        At p = 1, the nodes that branch and bound may visit to prove the gap, such as 10**7.
        ReLU needs none in one dimension, or in two with up to 50,000 points.
    tol : float, optional
        The largest relative residual, duality gap or sampling error that counts as converged.
    clamp : "data" or a pair of float or None, optional
        The range to which predictions are held; "data" is that of the training targets.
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
        The weight of the penalty, as given or as chosen.
    operator_ : str
        The operator's name; "custom" for a symbol.
    length_ : float or None
        The operator's length scale, if it has one.
    objective_ : float
        The loss plus ``lam_`` times the penalty, summed over the targets.
    converged_ : bool
        Whether the fit met ``tol``. If not, ``fit`` has raised ``ConvergenceWarning``.
    gap_ : float or None
        The duality gap relative to the objective, unless the problem is one linear system.
    certified_ : bool
        Whether ``gap_`` is proven and within the tolerance.
    report_ : dict
        What the fit chose, how well it did, and what it did to the data.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the change in f when columns are shuffled, one at a time. An exact
        fit at p = 2 with the squared loss and a given lam has none.
    features_ : list of str
        Each column of numbers that is used, and "column=category" for each indicator.
    polynomial_ : Polynomial
        The unpenalised part of the model, as a function of ``features_``.
    directions_, offsets_, coef_ : ndarrays of shapes (K, n_features), (K,), (K, [n_targets])
        At p = 1 only: f is ``polynomial_(x) + activation(x @ directions_.T - offsets_) @ coef_``.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str of shape (n_columns,)
        Their names, if all are strings.

    Examples
    --------
    >>> import numpy as np
    >>> from radonfit import RadonRegressor
    >>> X = np.linspace(0, 3, 30)[:, None]
    >>> model = RadonRegressor().fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.0]]).round(3), model.gradient([[1.0]]).round(3)
    (array([0.841]), array([[0.54]]))

    At p = 1 a crease takes one neuron:

    >>> X = np.linspace(0, 3, 31)[:, None]
    >>> network = RadonRegressor(p=1, lam=0.001).fit(X, abs(X[:, 0] - 1.5))
    >>> (network.offsets_ / network.directions_[:, 0]).round(2)
    array([1.5])
    """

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
        periodic: Mapping[str | int, float] | None = None,
        sphere: Sequence[Any] | None = None,
        solver: str = "auto",
        n_centers: int | None = None,
        max_neurons: int | str | None = None,
        max_nodes: int | None = None,
        tol: float | None = None,
        clamp: tuple[float | None, float | None] | str | None = None,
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
        self.periodic = periodic
        self.sphere = sphere
        self.solver = solver
        self.n_centers = n_centers
        self.max_neurons = max_neurons
        self.max_nodes = max_nodes
        self.tol = tol
        self.clamp = clamp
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
            A data frame may hold categories, text and dates too.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Several targets need p = 2 or 1, the squared loss and no bounds. At p = 1 they share
            their neurons.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k means k copies of the row.
        lower, upper : float or array-like of shape (n_samples,), optional
            Bounds on the prediction at each row of X. NaN is no bound.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If an option or the data are refused. The message names the cause and the remedy.
        MemoryError
            If the fit needs more than ``memory_limit``, or than the machine has.

        Warns
        -----
        ConvergenceWarning
            If the fit missed ``tol``. The model is then the best that was found.
        """
        return self._fit(*self._data(X, y, sample_weight, lower, upper))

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

        Each fit starts from the one before. This estimator is left as it is, and its own ``lam``
        is not used. A path takes neither centers nor ``max_neurons``.

        Parameters
        ----------
        X, y, sample_weight, lower, upper
            As for :meth:`fit`.
        lams : iterable of float, optional
            Numbers above 0. By default the path runs from the polynomial to well below the lam
            that validation would choose. Below p = 2, given values are not validated.

        Returns
        -------
        list of RadonRegressor

        Examples
        --------
        >>> import numpy as np
        >>> from radonfit import RadonRegressor
        >>> X = np.linspace(0, 6, 40)[:, None]
        >>> stiff, loose = RadonRegressor(p=1).path(X, np.sin(X[:, 0]), lams=[0.01, 100])
        >>> round(stiff.lam_), len(stiff.coef_), len(loose.coef_) > 5
        (100, 0, True)
        """
        return self._path(*self._data(X, y, sample_weight, lower, upper), lams)

    @overload
    def predict(
        self, X: Any, return_std: Literal[False] = False, *, raw: bool = False
    ) -> Array: ...
    @overload
    def predict(
        self, X: Any, return_std: Literal[True], *, raw: bool = False
    ) -> tuple[Array, Array]: ...
    def predict(
        self, X: Any, return_std: bool = False, *, raw: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the model's value at each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order. NaN needs a fit with ``missing="impute"``.
        return_std : bool, default=False
            Also return the standard deviation of f as a Gaussian process, which leaves out the
            noise of a new observation. It needs p = 2, an exact solver, the squared loss and no
            bounds.
        raw : bool, default=False
            Return f itself, unclamped: the log-odds under the logistic loss, and the logarithm of
            the mean under the Poisson loss.

        Returns
        -------
        values : ndarray of shape (n_samples, [n_targets])
        std : ndarray of the same shape
            Only with ``return_std``.
        """
        values = self._evaluate(X, "raw" if raw else "value")
        return (values, self._evaluate(X, "std")) if return_std else values

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Return the ends between which a new observation falls.

        They come from the residuals of held-out rows, and hold on average over rows like the
        training data.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_columns)
            With the columns of the fit, in their order.
        coverage : float, default=0.9
            The probability that it does.

        Returns
        -------
        ndarray of shape (n_samples, [n_targets,] 2)
            The lower and the upper end.

        Examples
        --------
        >>> import numpy as np
        >>> from radonfit import RadonRegressor
        >>> rng = np.random.default_rng(0)
        >>> X = rng.random((2000, 1))
        >>> y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.1, 2000)
        >>> low, high = RadonRegressor().fit(X[:1000], y[:1000]).predict_interval(X[1000:]).T
        >>> print(np.mean((low < y[1000:]) & (y[1000:] < high)).round(1))
        0.9
        """
        return self._values(X, "value", coverage).reshape(-1, *self._target_shape, 2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._takes_many_targets()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _takes_many_targets(self) -> bool:
        return self.p in (1, 2) and self.loss == "squared"

    def _data(
        self, X: Any, y: ArrayLike, weights: Any, lower: Any = None, upper: Any = None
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
            "classify": False,
            "weights": per_row(weights, "sample_weight", len(values)),
            "lower": per_row(lower, "lower", len(values)),
            "upper": per_row(upper, "upper", len(values)),
        }
        return data, values.shape[1:]

    def _take(self, model: _native.Model, y: Any = None) -> None:
        targets = len(json.loads(model.report_json())["targets"])
        self._adopt(model, (targets,) if targets > 1 or getattr(y, "ndim", 1) > 1 else ())

    def _own_options(self) -> dict[str, Any]:
        clamp: Any = self.clamp
        if clamp is not None and not isinstance(clamp, str) and np.shape(clamp) != (2,):
            raise TypeError(f'clamp is {clamp!r}, but it must be None, "data" or a pair')
        return {"clamp": tuple(clamp) if np.ndim(clamp) else clamp}
